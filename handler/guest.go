package handler

import (
	"net/http"

	"github.com/gin-gonic/gin"
)

// addGuest makes a visitor a guest.
func (a *AccessRules) addGuest(c *gin.Context, call *call) error {
	if a.Guests == nil {
		return forbidden("this server takes no guests; --guests turns them on")
	}
	if !call.caller.Backend {
		if _, wait := a.GuestLimiter.Take(call.ctx, "guests of address:"+call.caller.Address, 1); wait > 0 {
			return rateLimited(c, wait, "one address may become %d guests in %s", a.GuestLimiter.Requests, a.GuestLimiter.Window)
		}
	}
	member, token, err := a.Guests.Issue(call.ctx)
	if err == nil {
		reply(c, http.StatusCreated, gin.H{"member_id": member, "token": token})
	}
	return err
}

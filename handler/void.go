package handler

import (
	"cmp"
	"encoding/json"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/moderation"
)

// voidRoutes sets members' reactions aside, and gives them back.
type voidRoutes struct {
	moderator *moderation.Moderator
}

func voidJSON(void model.Void) any {
	if void.Since != nil {
		void.Since = new(void.Since.UTC())
	}
	return struct {
		ID        string          `json:"id"`
		Member    string          `json:"member_id"`
		Owner     *string         `json:"owner"`
		Since     *time.Time      `json:"since"`
		Reason    *string         `json:"reason"`
		State     model.VoidState `json:"state"`
		CreatedAt time.Time       `json:"created_at"`
		Reactions int64           `json:"reactions"`
	}{void.ID, void.Member, unlessEmpty(void.Owner), void.Since, unlessEmpty(void.Reason), void.State, void.CreatedAt.UTC(), void.Reactions}
}

func (v voidRoutes) put(c *gin.Context, call *call) error {
	request, err := decodeVoid(call)
	if err != nil {
		return err
	}
	if request.ID, err = pathID(c, "void"); err != nil {
		return err
	}
	void, created, err := v.moderator.PutVoid(call.ctx, request)
	if err == nil {
		reply(c, putStatus(created), voidJSON(*void))
	}
	return err
}

func decodeVoid(call *call) (request model.VoidRequest, err error) {
	var body struct {
		Member json.RawMessage `json:"member_id"`
		Owner  json.RawMessage `json:"owner"`
		Since  *string         `json:"since"`
		Reason string          `json:"reason"`
	}
	if err := call.decode(&body); err != nil {
		return request, err
	}
	if request.Member, err = requireID(body.Member, "member_id", "member"); err != nil {
		return request, err
	}
	owner, err := decodeID(body.Owner, "owner", "owner")
	if err != nil {
		return request, err
	}
	request.Owner, request.Reason = *cmp.Or(owner, new("")), body.Reason
	if body.Since != nil {
		request.Since = new(time.Time)
		*request.Since, err = parseTime("since", *body.Since)
	}
	return request, cmp.Or(err, model.CheckReason(request.Reason))
}

func (v voidRoutes) get(c *gin.Context, call *call) error {
	id, err := pathID(c, "void")
	if err != nil {
		return err
	}
	void, err := v.moderator.Void(call.ctx, id)
	if err == nil {
		reply(c, http.StatusOK, voidJSON(*void))
	}
	return err
}

func (v voidRoutes) delete(c *gin.Context, call *call) error {
	id, err := pathID(c, "void")
	if err != nil {
		return err
	}
	return replyDone(c, v.moderator.DeleteVoid(call.ctx, id))
}

// list goes by the parameter member_id alone. A header that a client sends with every call must not filter it.
func (v voidRoutes) list(c *gin.Context, call *call) error {
	paging, err := call.paging()
	if err != nil {
		return err
	}
	page, err := v.moderator.Voids(call.ctx, call.query.Get("member_id"), paging)
	if err == nil {
		replyPage(c, page, voidJSON)
	}
	return err
}

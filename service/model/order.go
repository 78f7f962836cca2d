package model

// Order is how a list of targets is sorted. On the routes for any kind, every value except
// ByID and ByViews is the name of a reaction. There, "likes" means a reaction named likes, and
// not ByLikes.
type Order string

// The orders. Counts go highest first, and ties by id.
const (
	ByID    Order = ""
	ByLikes Order = "likes"
	ByViews Order = "views"
)

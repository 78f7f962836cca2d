package likes

// Extent is how much of a target a caller needs.
type Extent uint8

const (
	// OneCount is the count of one reaction or of the views, and whether the member has that reaction.
	OneCount Extent = iota
	// LikesAndViews is what the routes of boards and comments show.
	LikesAndViews
	// Everything includes the target's Details.
	Everything
)

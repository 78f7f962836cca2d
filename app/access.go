package app

// Access is the flags that admit callers without the API key.
type Access struct {
	JWTSecret []string `name:"jwt-secret" placeholder:"SECRET" help:"Shared secret of members' tokens, of 32 bytes or more. Repeat it to rotate secrets."`
	Public    []string `placeholder:"MARK" help:"What anyone may do with no credential: reads, views, searches."`
}

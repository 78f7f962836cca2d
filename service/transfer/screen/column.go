package screen

import "github.com/likelock/likelock/service/transfer/table"

// column is what has been seen in one column, in the rows of one subject. Its size does not grow with the file.
type column struct {
	table.Extra
	Table
	Subject
	name  name
	rules []rule
	// seen has the first cell of each class, and distinct the first two values that are not missing.
	seen     [classes]sample
	distinct []sample
}

// sample is a cell and its line. The zero value is none.
type sample struct {
	line int
	cell string
}

func (c *column) see(here sample) {
	class := classify(here.cell, c.Reaction)
	if c.seen[class].line == 0 {
		c.seen[class] = here
	}
	if class == missing || len(c.distinct) == 2 {
		return
	}
	if len(c.distinct) == 0 || table.Plain(here.cell) != table.Plain(c.distinct[0].cell) {
		c.distinct = append(c.distinct, here)
	}
}

// judge gives the finding of the first rule that has one.
func (c *column) judge() finding {
	for _, r := range c.rules {
		if f := r.judge(c); f.odd.line > 0 {
			return f
		}
	}
	return finding{}
}

// samples gives the first cell of each of these classes that was seen, in the order of the classes.
func (c *column) samples(of ...class) (found []sample) {
	for _, class := range of {
		if c.seen[class].line > 0 {
			found = append(found, c.seen[class])
		}
	}
	return found
}

// first gives the earliest cell of any of these classes, or none.
func (c *column) first(of ...class) (earliest sample) {
	for _, s := range c.samples(of...) {
		if earliest.line == 0 || s.line < earliest.line {
			earliest = s
		}
	}
	return earliest
}

func (c *column) has(of ...class) bool { return c.first(of...).line > 0 }

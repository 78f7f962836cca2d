package table

import (
	"regexp"
	"slices"
	"strings"
)

// nulls are how database tools write a missing value, in any case.
var nulls = []string{"NULL", `\N`, "(null)", "[NULL]", "<null>", "#N/A"}

// printedNulls are how programs print one. Their case matters, since Nan and Nil are people's names.
var printedNulls = []string{"None", "NaN", "nan", "NaT", "<NA>", "NA", "N/A", "nil", "<nil>", "undefined", "(not set)"}

// totals are how spreadsheets label a row that adds up the others.
var totals = []string{"Total", "Totals", "Grand Total", "Sum", "Summe", "Ergebnis", "Gesamtergebnis", "합계", "총합계"}

// IsTotal says whether a cell labels a row that adds up others.
func IsTotal(cell string) bool { return spelledAs(cell, totals) }

func isNull(cell string) bool { return spelledAs(cell, nulls) || slices.Contains(printedNulls, cell) }

// Missing says whether a cell has no value. MySQL has a date of zeros for that.
func Missing(cell string) bool {
	return cell == "" || isNull(cell) || strings.HasPrefix(cell, "0000-00-00")
}

func spelledAs(cell string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return len(cell) == len(word) && strings.EqualFold(cell, word) })
}

const (
	machineID = `(\d+|[\da-fA-F-]{24,36}|[\w.+-]+@[\w.-]+)`
	userName  = `[\pL\d_.@+-]+`
)

var (
	// mangled is a whole number as a spreadsheet shows it, or a spreadsheet's error.
	mangled = regexp.MustCompile(`^(-?\d+([.,]\d+)?[Ee]\+\d+|\d+[.,]00?|\d{1,3}(,\d{3})+|#(REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|#+))$`)
	// wrapped is an id inside the type or the quotes that a program printed around it.
	wrapped = regexp.MustCompile(`^((new )?(ObjectI[dD]|UUID|BinData|DBRef|NumberLong|NumberInt|Long|Decimal|np\.\w+|BSON::ObjectId)\(.+\)|[bu]?'.+'|".+"|'\d+)$`)
	// several is a list, a tuple or a document.
	several = regexp.MustCompile(`^(\[(\d*|.*[,"'(].*|\d+( +\d+)+)\]|\{(\d*|.*[,:"'].*)\}|\(.+,.*\))$`)
	// serialized is a structure after the name of its type, as PHP and others write one, or PHP's single value.
	serialized = regexp.MustCompile(`^([^{\[]+[{\[].*[,;:].*[}\]]|[a-zA-Z]:\d+(:.*)?[;}])$`)
	// listOfIDs is numbers, UUIDs or e-mail addresses with any separator between them.
	listOfIDs = regexp.MustCompile(`^[,;|]?` + machineID + `([,;|\s]+` + machineID + `)+[,;|]?$`)
	// listOfNames spares "Lee, Ann", and the bars in the ids that sign-in services give.
	listOfNames = regexp.MustCompile(`^` + userName + `(([,;]` + userName + `)+|([,;] ?` + userName + `){2,})[,;]?$`)
	// object is what Ruby, Python, Java and .NET print for an object that has no text of its own.
	object = regexp.MustCompile(`^(#<.+>|<[\w.]+(: | object at ).+>|\w+ object \(.+\)|\[B@[0-9a-f]+|System\.Byte\[\])$`)
	// headerName is how a column of ids is usually headed.
	headerName = regexp.MustCompile(`^((?i:([a-z]*[_ ])?id)|[a-z]+I[dD])$`)
)

// placeholders are what programs print in place of an object.
var placeholders = []string{"[object Object]", "Array", "BLOB", "AnonymousUser", "[deleted]"}

// doubt says why id is more likely a tool's work than the application's.
func (r *Reader) doubt(column int, id string) string {
	marked := strings.ContainsAny(id, `"'([{<`) // Most ids have none of these, and skip the regular expressions.
	switch {
	case column == 0 && IsTotal(id):
		return "looks like a row of totals; remove it"
	case isNull(id):
		return "stands for a missing value; " + r.leaveOut(column)
	case strings.ContainsAny(id, ".,+#") && mangled.MatchString(id):
		return "is a number that a spreadsheet or pandas has reformatted; save the column as text, from the original"
	case strings.HasPrefix(id, `="`):
		return "is a spreadsheet formula; save its value"
	case marked && wrapped.MatchString(id):
		return "has the type or the quotes that a program printed around it; save only the id inside"
	case slices.Contains(placeholders, id) || (marked && object.MatchString(id)):
		return "is what a program printed in place of an id; save the id itself"
	case r.header.width == 1 && strings.Contains(id, ";"):
		return "looks like several cells under a header of one"
	case (marked && several.MatchString(id)) || r.isList(column, id):
		return "is a list or a document; save one plain id in each row"
	case r.options.Format == Unstated && r.header.separator == '\t' && strings.Contains(id, `\\`):
		return "has a backslash that psql or MySQL may have doubled; give --format text if so, or else --format csv"
	case r.options.NoHeader && r.rows == 1 && headerName.MatchString(id):
		return "looks like a header; leave out --no-header"
	}
	return ""
}

// isList says whether id holds several. Only a member's is taken for a list of names, since a title may have commas.
func (r *Reader) isList(column int, id string) bool {
	if !strings.ContainsAny(id, ",;| \t\n{[") {
		return false
	}
	ofMember := r.columns[column].Name == "member_id" || r.columns[column].Name == "owner"
	return serialized.MatchString(id) || listOfIDs.MatchString(id) || (ofMember && listOfNames.MatchString(id))
}

func (r *Reader) leaveOut(column int) string {
	return "leave such rows out with --where " + r.columns[column].Name + "!="
}

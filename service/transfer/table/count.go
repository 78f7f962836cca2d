package table

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/width"
)

var (
	// The grouped forms come first, or 1,000 would be 1 with three decimals.
	wholeNumber = regexp.MustCompile(`^\+?(\d{1,3}(?:,\d{3})+|\d{1,3}(?:\.\d{3})+|\d{1,3}(?:[\p{Zs}'’]\d{3})+|\d+)(?:[.,]0+)?$`)
	oneMark     = regexp.MustCompile(`^\+?\d{1,3}([.,])\d{3}$`)
	scientific  = regexp.MustCompile(`^(\d)(?:[.,](\d+))?([Ee])\+(\d\d?)$`)
	nonDigits   = regexp.MustCompile(`\D`)
)

func parseCount(cell string, separator rune) (int64, error) {
	if n, err := strconv.ParseInt(cell, 10, 64); err == nil && n >= 0 {
		return n, nil
	}
	cell = width.Fold.String(cell)
	if p := scientific.FindStringSubmatch(cell); p != nil {
		// A spreadsheet rounds to the digits that it shows. R writes 1e+05 only for exactly that.
		exponent, _ := strconv.Atoi(p[4])
		if len(p[2]) < exponent && (p[2] != "" || p[3] == "E") {
			return 0, fmt.Errorf("%.60q may have been rounded; save the column with all of its digits", cell)
		}
		if digits := strings.TrimRight(p[2], "0"); len(digits) <= exponent {
			return strconv.ParseInt(p[1]+digits+strings.Repeat("0", exponent-len(digits)), 10, 64)
		}
	}
	// Spreadsheets separate with semicolons where the comma is the decimal mark.
	if mark := oneMark.FindStringSubmatch(cell); mark != nil && (mark[1] == ".") != (separator == ';') {
		return 0, fmt.Errorf("%q may be thousands or a fraction; write it with digits only", cell)
	}
	parts := wholeNumber.FindStringSubmatch(cell)
	if parts == nil {
		return 0, fmt.Errorf("%.60q is not a whole number of 0 or more, written out in digits", cell)
	}
	return strconv.ParseInt(nonDigits.ReplaceAllString(parts[1], ""), 10, 64)
}

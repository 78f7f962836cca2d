package table

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // The binary must know zones on a machine that has no list of them.
)

// A time before firstYear, or more than maxAhead from now, is a placeholder or has been misread.
const (
	firstYear = 1990
	maxAhead  = 5 * time.Minute
)

// Dates says how to read the times that do not explain themselves. The zero
// value reads dates that start with the year, in UTC.
type Dates struct {
	// Zone is for times that name none. Nil is UTC.
	Zone *time.Location
	// Format comes from DateFormat.
	Format string
}

// dateParts finds year, month and day in a format: in letters, in strftime's
// directives, or as Go's reference date. Single letters come last.
var dateParts = regexp.MustCompile(`(?i)(y+|2006|06)|(m+|01|1)|(d+|%e|02|2)`)

// DateFormat reduces a format such as DD.MM.YYYY, %m/%d/%Y or dmy to the order
// of its parts, which is all that a date leaves in doubt. unix and unix-ms are
// counts since 1970.
func DateFormat(format string) (string, error) {
	if format == "" || format == "unix" || format == "unix-ms" {
		return format, nil
	}
	var order string
	for _, part := range dateParts.FindAllStringSubmatch(format, 3) {
		for i, letter := range []string{"y", "m", "d"} {
			if part[i+1] != "" {
				order += letter
			}
		}
	}
	if order != "dmy" && order != "mdy" && order != "ymd" {
		return "", fmt.Errorf("%q is not like DD.MM.YYYY, MM/DD/YYYY, YY-MM-DD, unix or unix-ms", format)
	}
	return order, nil
}

var (
	datePattern = regexp.MustCompile(`^(?:[A-Za-z]{3,9}, )?(\d{1,4}|[A-Za-z]{3,9})(?:[-/.년年] ?| )(\d{1,2}|[A-Za-z]{3,9})` +
		`(?:[-/.,월月] ?| )(\d{1,4})[.일日]?(?: ?\(\pL\)| \pL요일)?(?:[Tt, ] ?(.+))?$`)
	clockPattern = regexp.MustCompile(`(?i)^(오전|오후|午前|午後|[ap]m)? ?(\d{1,2})(?::|시 ?)(\d{1,2})분?(?:[: ](\d{1,2})(?:[.,](\d{1,9}))?초?)?` +
		`(?: ?([ap])\.?m\.?)?(?: uhr)? ?(?:(?:utc|gmt)? ?([+-])(\d{1,2})(?::?(\d\d))?(?: [a-z]+)?|([a-z]+))?$`)
	compactPattern = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)(?:[T ]?(\d\d)(\d\d)(\d\d)(\D.*)?)?$`)

	errNoDate = errors.New("is not a date and time such as 2024-06-08 15:04:05")
)

// databaseLayouts are how databases print times. They are tried first, so most files never need the regular expressions.
var databaseLayouts = []string{time.DateTime, "2006-01-02 15:04:05-07", time.RFC3339}

// Parse reads a date with an optional time of day and zone, to the microsecond.
func (d Dates) Parse(cell string) (time.Time, error) {
	at, err := d.parse(cell)
	switch at = at.UTC().Truncate(time.Microsecond); {
	case err != nil:
	case at.Year() < firstYear:
		err = fmt.Errorf("is in %d, before %d; is it a placeholder, cut short, or in another --date-format?", at.Year(), firstYear)
	case time.Until(at) > maxAhead:
		err = fmt.Errorf("is %s UTC, more than %.0f minutes ahead; if it is a local time, give its --timezone, "+
			"or is it a placeholder, or in another --date-format?", at.Format(time.DateTime), maxAhead.Minutes())
	}
	if err != nil && garbled(cell) {
		err = errors.New("is not valid UTF-8, or not in the encoding given; " + encodingAdvice)
	}
	if err != nil {
		return time.Time{}, fmt.Errorf("%.60q %w", cell, err)
	}
	return at, nil
}

func (d Dates) parse(cell string) (time.Time, error) {
	d.Zone = cmp.Or(d.Zone, time.UTC)
	for _, layout := range databaseLayouts {
		if at, err := time.ParseInLocation(layout, cell, d.Zone); err == nil {
			return at, nil
		}
	}
	if strings.HasPrefix(d.Format, "unix") {
		since, err := time.ParseDuration(cell + map[string]string{"unix": "s", "unix-ms": "ms"}[d.Format])
		if err != nil || strings.Trim(cell, "0123456789.") != "" {
			return time.Time{}, fmt.Errorf("is not a time in --date-format %s", d.Format)
		}
		return time.Unix(0, 0).Add(since), nil
	}

	text := strings.Join(strings.Fields(cell), " ")
	if p := compactPattern.FindStringSubmatch(text); p != nil {
		text = fmt.Sprintf("%s-%s-%s %s:%s:%s%s", p[1], p[2], p[3], cmp.Or(p[4], "0"), cmp.Or(p[5], "0"), cmp.Or(p[6], "0"), p[7])
	}
	parts := datePattern.FindStringSubmatch(text)
	if parts == nil && strings.Trim(text, "0123456789.,") == "" {
		return time.Time{}, errors.New("is a number; give --date-format unix or unix-ms, or format the column as a date in the spreadsheet")
	}
	if parts == nil {
		return time.Time{}, errNoDate
	}
	day, err := d.day(parts[1], parts[2], parts[3])
	if err != nil {
		return time.Time{}, err
	}
	return d.onDay(day, cmp.Or(parts[4], "0:00"))
}

// day puts a date's three parts in order, and gives its midnight in UTC.
func (d Dates) day(a, b, c string) (time.Time, error) {
	named := func(part string) bool { return part[0] > '9' }
	order := d.Format
	switch {
	case named(a):
		order = "mdy"
	case len(a) == 4:
		order = "ymd"
	case named(b) && len(c) == 4:
		order = "dmy"
	case order == "":
		return time.Time{}, errors.New("does not start with the year; give --date-format, such as DD.MM.YYYY or MM/DD/YYYY")
	}
	part := func(letter string) string { return []string{a, b, c}[strings.Index(order, letter)] }

	year, month := "2006", "1"
	if len(part("y")) == 2 {
		year = "06"
	}
	if name := part("m"); named(name) && len(name) == 3 {
		month = "Jan"
	} else if named(name) {
		month = "January"
	}
	day, err := time.Parse(year+" "+month+" 2", part("y")+" "+part("m")+" "+part("d"))
	if err != nil {
		return time.Time{}, fmt.Errorf("is not a day of the calendar, read in the order %s", order)
	}
	return day, nil
}

// onDay adds a time of day, with its zone, to a day.
func (d Dates) onDay(day time.Time, clock string) (time.Time, error) {
	p := clockPattern.FindStringSubmatch(clock)
	if p == nil {
		return time.Time{}, errNoDate
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // A part that is left out is 0.
		return n
	}
	hour, minute, second, nanos := number(p[2]), number(p[3]), number(p[4]), number((p[5] + "000000000")[:9])
	half := strings.ToLower(p[1] + p[6])
	if hour > 23 || minute > 59 || second > 59 || (half != "" && hour > 12) || number(p[8]) > 15 || number(p[9]) > 59 {
		return time.Time{}, errors.New("is not a time of day")
	}
	switch half {
	case "":
	case "오전", "午前", "am", "a":
		hour %= 12
	case "오후", "午後", "pm", "p":
		hour = hour%12 + 12
	default:
		return time.Time{}, errNoDate
	}

	zone, name := d.Zone, strings.ToUpper(p[10])
	if p[7] != "" {
		zone = time.FixedZone("", number(p[7]+"60")*(number(p[8])*60+number(p[9])))
	} else if name == "Z" || name == "UTC" || name == "GMT" {
		zone, name = time.UTC, ""
	}
	at := time.Date(day.Year(), day.Month(), day.Day(), hour, minute, second, nanos, zone)
	// Zones share abbreviations, so one is believed only if --timezone agrees.
	if actual, _ := at.Zone(); name != "" && name != actual {
		return time.Time{}, fmt.Errorf("is in the zone %s; give the --timezone that it stands for, such as Asia/Seoul", name)
	}
	return at, nil
}

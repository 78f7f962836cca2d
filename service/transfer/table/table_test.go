package table

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/unicode"

	"github.com/likelock/likelock/service/model"
)

type like struct {
	board, member string
	at            time.Time
}

func readLikes(text string, options Options) (likes []like, err error) {
	r, err := Open(strings.NewReader(text), []Column{{Name: "board_id"}, {Name: "member_id"}, {Name: "liked_at", Optional: true}}, options)
	for err == nil {
		if err = r.Next(); errors.Is(err, io.EOF) {
			return likes, nil
		} else if err != nil {
			break
		}
		board, boardErr := r.ID(0, "board")
		member, memberErr := r.ID(1, "member")
		at, timeErr := r.Time(2)
		likes, err = append(likes, like{board, member, at}), errors.Join(boardErr, memberErr, timeErr)
	}
	return nil, err
}

func encode(t *testing.T, in encoding.Encoding, text string) string {
	encoded, err := in.NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

const headerLine = "board_id,member_id,liked_at\n"

func TestOneTableSavedInManyWaysReadsTheSame(t *testing.T) {
	t.Parallel()
	want := []like{{"15", "ann", time.Date(2024, 6, 8, 6, 4, 0, 0, time.UTC)}, {"9007199254740993", "groß, b", time.Date(2024, 12, 1, 0, 30, 0, 0, time.UTC)}}
	zone := func(hours int) *time.Location { return time.FixedZone("", hours*3600) }
	clean := headerLine + "15,ann,2024-06-08 06:04:00\n9007199254740993,\"groß, b\",2024-12-01 00:30:00\n"
	koreanExcel := "좋아요 목록,,\r\n\r\nBOARD_ID,MEMBER_ID,LIKED_AT\r\n15,ann,2024-06-08 오후 3:04\r\n9007199254740993,\"groß, b\",2024. 12. 1. 오전 9:30:00\r\n,,\r\n"
	germanExcel := "board_id;member_id;liked_at\r\n15;ann;08.06.2024 07:04\r\n9007199254740993;groß, b;01.12.2024 01:30\r\n;;\r\n"
	for name, c := range map[string]struct {
		text    string
		options Options
	}{
		"clean":                {text: clean},
		"no last line end":     {text: strings.TrimSpace(clean)},
		"classic Mac":          {text: strings.ReplaceAll(clean, "\n", "\r")},
		"Excel's UTF-8":        {text: "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")},
		"pasted from a chat":   {text: "```csv\n" + clean + "```\n"},
		"a sep= line":          {text: "sep=,\n" + clean},
		"psql's text":          {"board_id\tmember_id\tliked_at\tnote\n15\tann\t2024-06-08 06:04:00\t\"a\\tb\\\\\n9007199254740993\tgroß, b\t2024-12-01 00:30:00\t\\N\n\\.\n", Options{Format: Text}},
		"MySQL's text":         {"note\tboard_id\tmember_id\tliked_at\r\na\r\\\nb\\\tc\t15\tann\t2024-06-08 06:04:00\r\n\r\n\"\t9007199254740993\tgroß, b\t2024-12-01 00:30:00", Options{Format: Text}},
		"two files joined":     {text: strings.Replace(clean, "\n9", "\n\ufeff"+headerLine+"9", 1)},
		"psql's copy":          {text: "id,board_id,member_id,liked_at\n1,15,ann,2024-06-08 15:04:00+09\n2,9007199254740993,\"groß, b\",2024-12-01 06:00:00+05:30\n"},
		"psql's aligned":       {text: " board_id | member_id | liked_at\n----------+-----------+---------\n 15 | ann | 2024-06-08 06:04:00+00\n 9007199254740993 | groß, b | 2024-12-01 00:30:00+00\n(2 rows)\n\n"},
		"MySQL Workbench":      {text: "\"liked_at\";\"memberId\";\"boardId\";\"note\"\n\"2024-06-08 06:04:00\";\"ann\";15;NULL\n\"2024-12-01 00:30:00\";\"groß, b\";9007199254740993;\"two\nlines\"\n"},
		"typed by hand":        {text: "Likes\n\nBoard ID, Member ID , Liked At\n\n 15 , ann,2024/6/8 6:04\n9007199254740993, \"groß, b\", 2024-12-01T00:30Z\n"},
		"Excel's Unicode text": {text: encode(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "board_id\tmember_id\tliked_at\r\n15\tann\t2024-06-08 06:04\r\n9007199254740993\tgroß, b\t2024-12-01 00:30\r\n")},
		"Korean Excel":         {encode(t, korean.EUCKR, koreanExcel), Options{Encoding: korean.EUCKR, Dates: Dates{Zone: zone(9)}}},
		"German Excel":         {encode(t, charmap.Windows1252, germanExcel), Options{Encoding: charmap.Windows1252, Dates: Dates{Zone: zone(1), Format: "dmy"}}},
	} {
		got, err := readLikes(c.text, c.options)
		assert.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestWhatIsInDoubtIsRefusedWithItsLineAndCause(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"":                                `the file is empty`,
		"PK\x03\x04":                      `Excel workbook`,
		"15,ann\n":                        `line 1: no column is headed board_id or member_id .*--no-header`,
		"Likes\nboard_id,user_id\n":       `line 2: .*--column member_id=HEADER`,
		"board_id,member_id,Member ID\n":  `line 1: two columns`,
		headerLine + "\n1.23E+17,ann\n":   `line 3: board_id: .*spreadsheet`,
		headerLine + "\"1,23E+17\",ann\n": `line 2: board_id: .*spreadsheet`,
		headerLine + "15.0,ann\n":         `line 2: board_id: .*spreadsheet`,
		headerLine + "1,a\nTotal,1\n":     `line 3: board_id: .*totals`,
		headerLine + "15,NULL\n":          `line 2: member_id: .*missing value`,
		headerLine + "1,a,1970-01-01\n":   `line 2: liked_at: .*before 1990`,
		headerLine + "1,a," + time.Now().UTC().Add(10*time.Minute).Format(time.DateTime): `line 2: liked_at: .*5 minutes ahead.*--timezone`,
		headerLine + "1,a,\n1,b,\n1,c":                `line 4: .*cut short`,
		"board_id\tmember_id\tnote\n1\ta\t5\" nail\n": `line 2: a double quote .*--format text`,
		"board_id|member_id|note\n1|a|\"x\n1|b|y\"\n": `line 2: .*seems to hold the next rows`,
		headerLine + "15\n":                           `line 2: member_id: .*empty`,
		headerLine + "15,ann,06/08/2024\n":            `line 2: liked_at: .*--date-format`,
		headerLine + "15,ann,45451.5\n":               `line 2: liked_at: .*is a number`,
		headerLine + "15,ann,2024-02-30\n":            `line 2: liked_at: .*not a day`,
		headerLine + "1,a,2024-06-08 9:00 IST":        `line 2: liked_at: .*--timezone`,
		headerLine + "15,gro\xdf\n":                   `line 2: member_id: .*--encoding`,
		headerLine + "15,Lee, Ann,2024-06-08":         `line 2: the row has 4 cells`,
		headerLine + "1,a\n15,\"ann\n2,b\n":           `line 3: a double quote`,
	} {
		_, err := readLikes(text, Options{})
		if assert.Error(t, err, "%q", text) {
			assert.Regexp(t, want, err.Error(), "%q", text)
		}
	}
}

func TestAnIDThatAProgramPrintedIsABadRow(t *testing.T) {
	t.Parallel()
	read := func(id string, options Options) ([]like, error) {
		return readLikes(headerLine+`1,"`+strings.ReplaceAll(id, `"`, `""`)+`",NaT`, options)
	}
	for _, id := range []string{
		"None", "NaN", "nan", "<NA>", "NA", "nil", "undefined", "#DIV/0!", "ObjectId(65e1a2b3c4d5e6f708192a3b)", `ObjectId("65e1")`,
		`{"$oid":"65e1"}`, "UUID('a-b')", "np.int64(5)", "b'15'", "'15", `["31","32"]`, "[31]", "[]", "[31 32]", "{31,32}", "(31,)",
		"#<User:0x0001>", "<User: ann>", "User object (5)", "[object Object]", "Array", "AnonymousUser",
		"a:2:{i:0;i:31;i:1;i:32;}", "a:0:{}", `s:2:"31";`, "Set{31, 32}", "31,32", "31, 32", "31;32;", "|31|32|", "31 32",
		"ann,bob", "ann, bob, cy", "a@example.com; b@example.com",
	} {
		_, err := read(id, Options{})
		assert.ErrorContains(t, err, "line 2: member_id", id)
		likes, err := read(id, Options{LiteralIDs: true})
		assert.NoError(t, err, id)
		assert.Equal(t, []like{{board: "1", member: id}}, likes)
	}
	for _, id := range []string{"Nan", "Nil", "none", "O'Neil", "ann(2)", "[clan]ann", "[ann]", "<3", "auth0|5", "{550e8400-e29b-41d4-a716-446655440000}", "id",
		"Lee, Ann", "samlp|corp|ann@example.com", "cn=ann,dc=example", "urn:user:5", "s:5:ann", "Ann Lee 2"} {
		_, err := read(id, Options{})
		assert.NoError(t, err, id)
	}
}

func TestDatesAreReadInTheOrderOfTheFormat(t *testing.T) {
	t.Parallel()
	for format, cell := range map[string]string{
		"": "8 Jun 2024", "DD.MM.YYYY": "8.6.2024", "%m/%d/%Y": "06/08/2024 12:00 AM", "02/01/2006": "08/06/24",
		"YY-MM-DD": "24-06-08", "unix": "1717804800", "unix-ms": "1717804800000",
	} {
		order, err := DateFormat(format)
		require.NoError(t, err)
		at, err := Dates{Format: order}.Parse(cell)
		assert.NoError(t, err, format)
		assert.Equal(t, time.Date(2024, 6, 8, 0, 0, 0, 0, time.UTC), at, format)
	}
}

func TestATimeFromAClockThatRunsALittleFastIsRead(t *testing.T) {
	t.Parallel()
	soon := time.Now().UTC().Add(4 * time.Minute).Truncate(time.Second)
	at, err := Dates{}.Parse(soon.Format(time.DateTime))
	require.NoError(t, err)
	assert.Equal(t, soon, at)
}

func TestACountIsReadOnlyWhereItsMarksHaveOneMeaning(t *testing.T) {
	t.Parallel()
	for cell, separator := range map[string]rune{"12000": ',', "12,000": ',', "12.000": ';', "12 000": ';', "12000.0": ',', "12.000,00": ';',
		"1.2000E+04": ',', "1.200000e+04": ',', "１２０００": ','} {
		n, err := parseCount(cell, separator)
		assert.NoError(t, err, cell)
		assert.EqualValues(t, 12000, n, cell)
	}
	for cell, separator := range map[string]rune{"1.234": ',', "1,234": ';', "1.5": ',', "-1": ',', "1.2K": ',', "1.23E+06": ',', "1.5E+00": ','} {
		_, err := parseCount(cell, separator)
		assert.Error(t, err, cell)
	}
}

func FuzzAnyTableIsRefusedOrFitForTheStores(f *testing.F) {
	f.Add(headerLine + "15,ann,2024-06-08 15:04:05+09\n")
	f.Add("sep=;\r\ntitle\r\nboard_id;member_id\r\n\"a;b\";c\r\n(1 row)")
	f.Add(headerLine + "1,a,2024. 6. 8. 오후 3:04\n2,b,\"Sat, 8 Jun 2024 15:04 GMT+2\"\n3,c,20240608T150405Z")
	f.Fuzz(func(t *testing.T, text string) {
		likes, _ := readLikes(text, Options{Dates: Dates{Format: "dmy"}})
		unquoted, _ := readLikes(text, Options{Format: Text})
		for _, l := range append(likes, unquoted...) {
			require.NoError(t, errors.Join(model.CheckID("board", l.board), model.CheckID("member", l.member)))
			again, err := Dates{}.Parse(l.at.Format(time.RFC3339Nano))
			require.True(t, l.at.IsZero() || (err == nil && again.Equal(l.at)), "%v does not read back: %v", l.at, err)
		}
	})
}

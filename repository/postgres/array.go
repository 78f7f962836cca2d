package postgres

import (
	"bytes"
	"database/sql/driver"
	"strings"
)

// textArray is a parameter of type text[]. pq.StringArray copies each element to escape it, which shows in a batch's time.
type textArray []string

func (a textArray) Value() (driver.Value, error) {
	size := 2
	for _, text := range a {
		size += len(text) + len(`"",`)
	}
	array := append(make([]byte, 0, size), '{')
	for _, text := range a {
		array = append(appendElement(array, text), ',')
	}
	return string(append(bytes.TrimSuffix(array, []byte(",")), '}')), nil
}

func appendElement(array []byte, text string) []byte {
	array = append(array, '"')
	for i := range len(text) {
		if text[i] == '"' || text[i] == '\\' {
			array = append(array, '\\')
		}
		array = append(array, text[i])
	}
	return append(array, '"')
}

// sparseArray has NULL wherever nothing is set. It ends with the last element that is, so it is usually empty.
type sparseArray []string

func (a *sparseArray) set(index int, text string) {
	for len(*a) < index {
		*a = append(*a, "NULL")
	}
	*a = append(*a, string(appendElement(nil, text)))
}

func (a sparseArray) Value() (driver.Value, error) { return "{" + strings.Join(a, ",") + "}", nil }

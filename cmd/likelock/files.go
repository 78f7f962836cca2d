package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/alecthomas/kong"
)

// maxFlagFile bounds the file that a LIKELOCK_<FLAG>_FILE names.
const maxFlagFile = 64 << 10

// flagFromFile gives the value that LIKELOCK_<FLAG>_FILE leads to, or nil if that is not set.
// kong asks only for those flags of the chosen command that are not on the command line.
func flagFromFile(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	if len(flag.Envs) == 0 {
		return nil, nil
	}
	variable := flag.Envs[0]
	path := os.Getenv(variable + "_FILE")
	if path == "" {
		return nil, nil
	}
	if os.Getenv(variable) != "" {
		return nil, fmt.Errorf("%[1]s and %[1]s_FILE are both set; keep one", variable)
	}
	value, err := readFlagFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s_FILE: %w", variable, err)
	}
	return value, nil
}

// readFlagFile gives a file's text, without the byte order mark and last line break that editors add.
func readFlagFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFlagFile+1))
	if err != nil {
		return "", err
	}
	if len(content) > maxFlagFile {
		return "", fmt.Errorf("%s is larger than %d KiB", path, maxFlagFile>>10)
	}
	value := strings.TrimPrefix(string(content), "\ufeff")
	value = strings.TrimSuffix(strings.TrimSuffix(value, "\n"), "\r")
	switch {
	case value == "":
		return "", fmt.Errorf("%s is empty", path)
	case strings.ContainsAny(value, "\r\n"):
		return "", fmt.Errorf("%s has more than one line; put commas between several values", path)
	}
	return value, nil
}

package spool

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRecordsComeBackInOrderFromAnyNumberOfRuns(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	for _, count := range []int{0, 1, 40, 5000} {
		sorter := NewSorter(256)
		defer sorter.Close()
		var want []string
		for range count {
			want = append(want, strconv.Itoa(random.IntN(1<<random.IntN(30))))
			require.NoError(t, sorter.Add([]byte(want[len(want)-1])))
		}
		slices.Sort(want)
		for range 2 {
			var got []string
			for record, err := range sorter.Sorted() {
				require.NoError(t, err)
				got = append(got, string(record))
			}
			require.Equal(t, want, got)
		}
	}
}

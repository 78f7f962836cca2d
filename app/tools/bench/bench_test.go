package bench

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/tools/bench/strategy"
)

func TestEightServersAreComparedWithTheBaselineWhereThatDidBest(t *testing.T) {
	t.Parallel()
	r := &Report{PostgresDelay: 5 * time.Millisecond, RedisDelay: 5 * time.Millisecond}
	_, err := r.ServersChart()
	require.ErrorContains(t, err, "needs the workload hot")
	for name, rates := range map[string][2]float64{strategy.Likelock: {10000, 5000}, strategy.RowLock: {2000, 1000}} {
		for i, servers := range []int{2, 8} {
			r.add(strategy.Named(name), trial{workloadNamed(hot), servers}, Sample{Exact: true, PerSecond: rates[i]})
		}
	}
	r.Targets = r.targets()
	assert.Regexp(t, `at its best +\| +at least 3× \| +2.50× \| \*\*missed`, r.Markdown())
	assert.Regexp(t, `against 2 +\| +at least 75% \| +50.0% \| \*\*missed`, r.Markdown())

	chart, err := r.ServersChart()
	require.NoError(t, err)
	assert.Regexp(t, `(?s)5 ms away.*10,000.*2,000.*2 servers.*5,000.*1,000.*8 servers`, chart)
	assert.NoError(t, xml.Unmarshal([]byte(chart), new(struct{})))
}

func TestALossOnOneBoardDoesNotHideBehindADoubleOnAnother(t *testing.T) {
	t.Parallel()
	traffic := newTraffic(workloadNamed(spread), 1)
	traffic.acknowledged[0].Store(2)
	before := snapshot{counts: make([]int64, manyBoards)}
	audit := func(first, second, rows int64) bool {
		var s Sample
		traffic.audit(&s, before, snapshot{counts: append([]int64{first, second}, before.counts[2:]...), rows: rows})
		return s.Exact
	}
	assert.True(t, audit(2, 0, 2))
	assert.False(t, audit(1, 1, 2))
	assert.False(t, audit(2, 0, 1))
}

func TestAPageIsRightOnlyWithEachBoardItsCountAndTheReadersOwnLike(t *testing.T) {
	t.Parallel()
	traffic := &pageTraffic{pages: [][]int{{0, 1}}, counts: []int64{5, 7}}
	entry := func(id, count int, mine string) string {
		return fmt.Sprintf(`{"id":"%d","reactions":{"like":%d},"mine":[%s]}`, id, count, mine)
	}
	right := func(entries ...string) bool {
		traffic.wrong.Store(0)
		traffic.Reply(0, http.StatusOK, []byte(`{"targets":[`+strings.Join(entries, ",")+`]}`))
		var s Sample
		traffic.audit(&s, snapshot{}, snapshot{})
		return s.Exact
	}
	first, second := entry(0, 5, `"like"`), entry(1, 7, "")
	assert.True(t, right(first, second))
	assert.False(t, right(first))
	assert.False(t, right(second, first))
	assert.False(t, right(first, second, second))
	assert.False(t, right(first, entry(1, 70, "")))
	assert.False(t, right(first, entry(1, 7, `"like"`)))
	assert.False(t, right(entry(0, 5, ""), second))
}

func TestOperationsPerCPUSecondCountAllThreeParts(t *testing.T) {
	t.Parallel()
	var ours, theirs Sample
	before := cpuTimes{time.Second, time.Second, time.Second}
	ours.charge(before, cpuTimes{3 * time.Second, 2 * time.Second, 2 * time.Second}, 8000)
	theirs.charge(cpuTimes{}, cpuTimes{servers: time.Second}, 1000)
	r := &Report{}
	r.add(strategy.Named(strategy.Likelock), trial{workloadNamed(votes), 1}, ours)
	r.add(strategy.Named(strategy.Release), trial{workloadNamed(votes), 1}, theirs)
	r.Targets = r.targets()
	assert.Regexp(t, `250 \| +125 \| +125 \| +2,000 \|`, r.Markdown())
	assert.Regexp(t, `Votes on 10,000 posts per CPU second.* 2.00× \| met`, r.Markdown())
}

// madeUp is a report with the given rates on one post, one for each round.
func madeUp(rates map[string][]float64) *Report {
	r := &Report{}
	for name, rounds := range rates {
		for _, rate := range rounds {
			r.add(strategy.Named(name), trial{workloadNamed(hot), 1}, Sample{Sent: 10, Liked: 10, Stored: 10, Exact: true, PerSecond: rate})
		}
	}
	r.Targets = r.targets()
	return r
}

func TestTargetsCompareMediansAndLeaveOutWhatWasNotMeasured(t *testing.T) {
	t.Parallel()
	r := madeUp(map[string][]float64{strategy.Likelock: {9000, 90000, 100}, strategy.RowLock: {1100, 900, 1000}, strategy.Redsync: {300}})
	text := r.Markdown()
	assert.Regexp(t, `One post, against one statement +\| +at least 10× \| +9.00× \| \*\*missed`, text)
	assert.Regexp(t, `stock redsync per request +\| +at least 30× \| +30.0× \| met`, text)
	assert.Regexp(t, `\| likelock +\| +9,000 \(100–90,000\) \|`, text)
	assert.NotContains(t, text, "10,000 posts")
	_, err := json.Marshal(r)
	assert.NoError(t, err)
}

func TestTheCandidateIsComparedWithTheReleaseRoundByRound(t *testing.T) {
	t.Parallel()
	r := madeUp(map[string][]float64{strategy.Release: {100, 200, 400}, strategy.Candidate: {300, 100, 800}})
	assert.Regexp(t, `One post +\| +1 \| +2.00 \(0.50–3.00\)`, r.Markdown())
	assert.NotContains(t, r.docsMarkdown(), "to release")
}

func TestAWrongCountFailsTheRaceOnlyWhenItIsLikelocks(t *testing.T) {
	t.Parallel()
	r, lossy := &Report{}, Sample{Sent: 10, Liked: 10, Stored: 4}
	r.add(strategy.Named(strategy.Mutex), trial{workloadNamed(classic), 2}, lossy)
	require.NoError(t, r.Err())
	assert.Contains(t, r.Markdown(), "loses 60%")
	r.add(strategy.Named(strategy.Buffered), trial{workloadNamed(classic), 2}, lossy)
	assert.ErrorContains(t, r.Err(), "buffered gave a wrong count")
}

func TestWritingTheDocsReplacesOnlyTheFigures(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	page := filepath.Join(dir, "benchmarks.md")
	require.NoError(t, os.WriteFile(page, []byte("no place for them"), 0o600))
	_, err := OpenDocs(dir)
	require.ErrorContains(t, err, "lacks the lines")

	require.NoError(t, os.WriteFile(page, []byte("before\n"+figuresBegin+"stale\n"+figuresEnd+"after\n"), 0o600))
	docs, err := OpenDocs(dir)
	require.NoError(t, err)
	require.NoError(t, docs.Write(madeUp(map[string][]float64{strategy.Likelock: {12345}})))

	text, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.Regexp(t, `(?s)^before\n.*12,345.*after\n$`, string(text))
	assert.NotContains(t, string(text), "stale")
	chart, err := os.ReadFile(filepath.Join(dir, "benchmarks.svg"))
	require.NoError(t, err)
	assert.Contains(t, string(chart), "12,345")
	assert.NoError(t, xml.Unmarshal(chart, new(struct{})))
}

package hammer

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"time"
)

// Latencies are counted in buckets that each span 0.5%, from a microsecond to
// beyond the longest run, so memory does not grow with the number of requests.
const (
	bucketsPerE = 200
	bucketCount = 28 * bucketsPerE
)

// Stats is what a run measured. Latencies cover failed requests too.
type Stats struct {
	Sent int64
	OK   int64
	// InTime is the part of OK that ended within the plan's duration.
	InTime int64
	// Behind counts requests that fell due under a rate but were never sent,
	// because every connection was busy until the duration ended.
	Behind int64
	// ByServer splits OK in the order of the plan's URLs.
	ByServer []int64
	// ByStatus includes NotSent and NoReply.
	ByStatus map[int]int64
	// Causes holds the first reason given for each failing status.
	Causes map[int]string
	// Elapsed runs until the last reply.
	Elapsed time.Duration
	Max     time.Duration

	buckets [bucketCount]int64
}

// Failed counts the requests that got no 2xx reply.
func (s *Stats) Failed() int64 { return s.Sent - s.OK }

// Unknown counts the failed requests that may have been applied all the same.
func (s *Stats) Unknown() (n int64) {
	for status, count := range s.ByStatus {
		if outcomeUnknown(status) {
			n += count
		}
	}
	return n
}

// PerSecond is the rate of successful requests over the whole run.
func (s *Stats) PerSecond() float64 {
	return float64(s.OK) / max(s.Elapsed, time.Microsecond).Seconds()
}

// Percentile returns the latency that p percent of the requests kept within.
func (s *Stats) Percentile(p float64) time.Duration {
	rank := int64(math.Ceil(p * float64(s.Sent) / 100))
	for i, n := range &s.buckets {
		if rank -= n; rank <= 0 {
			return min(s.Max, time.Duration(math.Exp(float64(i+1)/bucketsPerE)*float64(time.Microsecond)))
		}
	}
	return s.Max
}

func (s *Stats) observe(latency time.Duration) {
	s.Sent++
	s.Max = max(s.Max, latency)
	micros := max(1, float64(latency)/float64(time.Microsecond))
	s.buckets[min(int(math.Log(micros)*bucketsPerE), bucketCount-1)]++
}

// Succeeded reports whether status is 2xx.
func Succeeded(status int) bool { return status/100 == 2 }

// outcomeUnknown reports whether a write that ended so may have been applied.
// A server promises that after a 4xx or a 503 it was not.
func outcomeUnknown(status int) bool {
	return status == NoReply || (status >= http.StatusInternalServerError && status != http.StatusServiceUnavailable)
}

// problem is the part of an error reply that is worth showing.
type problem struct {
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

// cause says in one printable line why a request failed.
func cause(status int, body []byte, err error) string {
	if err != nil {
		return err.Error()
	}
	var p problem
	if json.Unmarshal(body, &p) != nil || p.Code == "" {
		return http.StatusText(status)
	}
	return fmt.Sprintf("%.200q", p.Code+": "+p.Detail)
}

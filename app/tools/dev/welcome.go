package dev

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"
)

const (
	sampleTimeout = 30 * time.Second
	maxReplyBytes = 4 << 10
)

// samples are created at each start. A PUT never resets a count.
var samples = []struct{ path, body string }{
	// The demo page has a button for each of these.
	{path: "kinds/board", body: `{"reactions":{"up":{"group":"vote"},"down":{"group":"vote"},
		"party":{},"laugh":{},"eyes":{},"bookmark":{"private":true}}}`},
	{path: "boards/1"},
	{path: "boards/2"},
	{path: "boards/3"},
	{path: "comments/1", body: `{"board_id":"1"}`},
	{path: "comments/2", body: `{"board_id":"1"}`},
	{path: "comments/3", body: `{"board_id":"2"}`},
}

func createSamples(ctx context.Context, url string, log *slog.Logger) error {
	client := &http.Client{Transport: &http.Transport{}, Timeout: sampleTimeout}
	defer client.CloseIdleConnections()
	for _, sample := range samples {
		request, err := http.NewRequestWithContext(ctx, http.MethodPut, url+"/api/v1/"+sample.path, strings.NewReader(sample.body))
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+apiKey)
		request.Header.Set("Content-Type", "application/json")
		response, err := client.Do(request)
		if err != nil {
			return fmt.Errorf("create the sample %s: %w", sample.path, err)
		}
		reply, _ := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes)) // It only explains the status.
		_ = response.Body.Close()
		switch {
		case response.StatusCode == http.StatusConflict:
			// The user may have defined one of the reactions otherwise, which must not lock them out of their data.
			log.Warn("a sample was refused, so some buttons of the demo page may not work", "sample", sample.path, "reply", string(reply))
		case response.StatusCode >= http.StatusMultipleChoices:
			return fmt.Errorf("create the sample %s: %s: %s", sample.path, response.Status, reply)
		}
	}
	return nil
}

const welcomeText = `
likelock is running.

  Demo page   %[6]s/
  API         %[1]s
  API key     %[2]s
  PostgreSQL  %[3]s
  Redis       %[4]s
  Data        %[5]s

Like board 1:

  curl -X PUT -H 'Authorization: Bearer %[2]s' -H 'X-Member-ID: ann' %[6]s/api/v1/boards/1/like

Ctrl-C stops everything and keeps the data.
`

func (s *session) welcome(dataDir string) string {
	urls := make([]string, len(s.servers))
	for i := range urls {
		urls[i] = s.url(i)
	}
	return fmt.Sprintf(welcomeText, strings.Join(urls, "  "), apiKey, s.postgres.URL(), s.redis.URL(), dataDir, urls[0])
}

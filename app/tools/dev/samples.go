package dev

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	sampleTimeout = 30 * time.Second
	maxErrorBytes = 4 << 10
)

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

// createSamples fills an empty database, and leaves any other alone. A sample's id may be that
// of a real comment, which a PUT would move onto a sample board.
func createSamples(ctx context.Context, url string) (created bool, err error) {
	server := api{url: url + "/api/v1/", client: &http.Client{Transport: &http.Transport{}, Timeout: sampleTimeout}}
	defer server.client.CloseIdleConnections()
	empty, err := server.isEmpty(ctx)
	if err != nil {
		return false, fmt.Errorf("see whether the database is empty: %w", err)
	}
	if !empty {
		return false, nil
	}
	for _, sample := range samples {
		if err := server.call(ctx, http.MethodPut, sample.path, sample.body, new(any)); err != nil {
			return false, fmt.Errorf("create the sample %s: %w", sample.path, err)
		}
	}
	return true, nil
}

// api calls one of dev's servers as its backend.
type api struct {
	url    string
	client *http.Client
}

// isEmpty says whether there is no target, and nothing is defined but the likes of boards and comments.
func (a api) isEmpty(ctx context.Context) (bool, error) {
	var kinds struct {
		Items []struct {
			Kind      string
			Reactions map[string]any
		}
	}
	if err := a.call(ctx, http.MethodGet, "kinds", "", &kinds); err != nil {
		return false, err
	}
	for _, kind := range kinds.Items {
		if (kind.Kind != "board" && kind.Kind != "comment") || len(kind.Reactions) > 1 {
			return false, nil
		}
		var targets struct{ Items []any }
		err := a.call(ctx, http.MethodGet, "targets/"+kind.Kind+"?limit=1", "", &targets)
		if err != nil || len(targets.Items) > 0 {
			return false, err
		}
	}
	return true, nil
}

func (a api) call(ctx context.Context, method, path, body string, reply any) error {
	request, err := http.NewRequestWithContext(ctx, method, a.url+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+apiKey)
	request.Header.Set("Content-Type", "application/json")
	response, err := a.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		problem, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // It only explains the status.
		return fmt.Errorf("%s: %s", response.Status, problem)
	}
	return json.NewDecoder(response.Body).Decode(reply)
}

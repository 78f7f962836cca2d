package dev

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

const maxErrorBytes = 4 << 10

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
	if err := a.call(ctx, http.MethodGet, "kinds", nil, &kinds); err != nil {
		return false, err
	}
	for _, kind := range kinds.Items {
		if (kind.Kind != "board" && kind.Kind != "comment") || len(kind.Reactions) > 1 {
			return false, nil
		}
		var targets struct{ Items []any }
		err := a.call(ctx, http.MethodGet, "targets/"+kind.Kind+"?limit=1", nil, &targets)
		if err != nil || len(targets.Items) > 0 {
			return false, err
		}
	}
	return true, nil
}

// call sends body as JSON, unless it is nil, and decodes the answer into reply.
func (a api) call(ctx context.Context, method, path string, body, reply any) (err error) {
	var content []byte
	if body != nil {
		if content, err = json.Marshal(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, a.url+path, bytes.NewReader(content))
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
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, problem)
	}
	return json.NewDecoder(response.Body).Decode(reply)
}

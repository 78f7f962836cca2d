package dev

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const sampleTimeout = 30 * time.Second

// createSamples fills an empty database, and leaves any other alone. A sample's id may be that
// of a real comment, which a PUT would move onto a sample board.
func createSamples(ctx context.Context, serverURL string) (created bool, err error) {
	server := api{url: serverURL + "/api/v1/", client: &http.Client{Transport: &http.Transport{}, Timeout: sampleTimeout}}
	defer server.client.CloseIdleConnections()
	empty, err := server.isEmpty(ctx)
	if err != nil {
		return false, fmt.Errorf("see whether the database is empty: %w", err)
	}
	if !empty {
		return false, nil
	}
	for _, create := range []func(context.Context, api) error{createBoards, createForum, createSearches} {
		if err := create(ctx, server); err != nil {
			return false, fmt.Errorf("create the samples: %w", err)
		}
	}
	return true, nil
}

func createBoards(ctx context.Context, server api) error {
	for _, sample := range sampleBoards {
		if err := server.call(ctx, http.MethodPut, sample.path, json.RawMessage(sample.body), new(any)); err != nil {
			return err
		}
	}
	return nil
}

func createForum(ctx context.Context, server api) error {
	for kind, settings := range sampleKinds {
		if err := server.call(ctx, http.MethodPut, "kinds/"+kind, json.RawMessage(settings), new(any)); err != nil {
			return err
		}
	}
	for _, question := range sampleQuestions {
		if err := question.create(ctx, server, "question", map[string]any{"tags": question.tags}); err != nil {
			return err
		}
		for _, answer := range question.answers {
			if err := answer.create(ctx, server, "answer", map[string]any{"parent": "question:" + question.text}); err != nil {
				return err
			}
		}
	}
	return nil
}

// create stores the post with these fields besides its owner and its time, and then its reactions and views.
func (p post) create(ctx context.Context, server api, kind string, fields map[string]any) error {
	now := time.Now()
	fields["owner"], fields["created_at"] = p.owner, now.Add(-p.age)
	if err := server.call(ctx, http.MethodPut, "targets/"+kind+"/"+url.PathEscape(p.text), fields, new(any)); err != nil {
		return err
	}
	var batch struct {
		Results []struct{ Code, Detail string }
	}
	if err := server.call(ctx, http.MethodPost, "batch", map[string]any{"writes": p.writes(kind, now)}, &batch); err != nil {
		return err
	}
	for _, result := range batch.Results {
		if result.Code != "" {
			return fmt.Errorf("react to %q: %s", p.text, result.Detail)
		}
	}
	return nil
}

// writes spreads the post's reactions over its life, so that its days have something to chart.
func (p post) writes(kind string, now time.Time) (writes []map[string]any) {
	target := kind + ":" + p.text
	for reaction, names := range p.reactions {
		members := strings.Fields(names)
		pause := p.age / time.Duration(len(members)+1)
		for i, member := range members {
			at := now.Add(-p.age + time.Duration(i+1)*pause)
			writes = append(writes, map[string]any{"action": "react", "target": target, "reaction": reaction, "member_id": member, "at": at})
		}
	}
	for i := range p.views {
		writes = append(writes, map[string]any{"action": "view", "target": target, "member_id": "reader" + strconv.Itoa(i)})
	}
	return writes
}

func createSearches(ctx context.Context, server api) error {
	for keyword, members := range sampleSearches {
		for member := range strings.FieldsSeq(members) {
			err := server.call(ctx, http.MethodPost, "searches?member_id="+member, map[string]string{"keyword": keyword}, new(any))
			if err != nil {
				return err
			}
		}
	}
	return nil
}

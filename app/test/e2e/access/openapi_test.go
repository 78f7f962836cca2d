package access_test

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/service/model"
)

func TestTheOpenAPIDocumentDescribesTheServer(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t), "--jwt-secret", secret, "--rate-limit=1/1h", "--guests=1/1h")
	doc, err := openapi3.NewLoader().LoadFromData(server.Anonymous().Get("/openapi.yaml").Expect(200).Body)
	require.NoError(t, err)
	require.NoError(t, doc.Validate(t.Context()))
	// Clients must put up with new fields, but the document must not lag behind them.
	for _, schema := range doc.Components.Schemas {
		if schema.Value.AdditionalProperties.Schema == nil {
			schema.Value.AdditionalProperties.Has = new(false)
		}
	}

	t.Run("its routes, and who may call them", func(t *testing.T) {
		var described []string
		for path, item := range doc.Paths.Map() {
			for method := range item.Operations() {
				described = append(described, method+" "+path)
			}
		}
		require.ElementsMatch(t, routeNames(), described)

		key, token := openapi3.SecurityRequirement{"apiKey": {}}, openapi3.SecurityRequirement{"token": {}}
		for _, r := range routes {
			want, closed := map[string]*openapi3.SecurityRequirements{open: {}, backend: nil, member: {key, token}}[r.mark]
			if !closed {
				want = &openapi3.SecurityRequirements{key, token, {}}
			}
			assert.Equal(t, want, doc.Paths.Value(r.path).GetOperation(r.method).Security, r)
		}
	})

	t.Run("the codes of refusals", func(t *testing.T) {
		for _, reason := range []model.Reason{
			model.KindNotFound, model.ReactionNotFound, model.KindConflict, model.TargetLocked, model.MemberBanned,
			model.ChangesOff, model.ChangesInUse, model.CursorExpired, model.ParentConflict, model.OwnTarget, model.SignInRequired,
			model.ReactionRetired, model.TooManyEmoji, model.VoidNotFound, model.VoidConflict,
		} {
			assert.Contains(t, doc.Components.Schemas["ProblemCode"].Value.Enum, string(reason))
		}
	})

	t.Run("its requests and replies", func(t *testing.T) {
		seen := map[int]bool{}
		check := func(r route, client apptest.Client) int {
			response, body := r.send(t, client) //nolint:bodyclose // send has closed it.
			assert.NoError(t, conforms(t, doc, r, response, body), "%s: %d %.200s", r, response.StatusCode, body)
			seen[response.StatusCode] = true
			return response.StatusCode
		}
		check(route{method: "PUT", path: "/api/v1/comments/{id}"}, server.Client)
		check(route{method: "PUT", path: "/api/v1/comments/{id}", body: `{"board_id":15}`}, server.Client)
		check(route{method: "POST", path: "/api/v1/searches", body: strings.Repeat(" ", 65<<10)}, server.Client)
		for _, r := range routes {
			assert.Less(t, check(r, server.As("ann")), 300, r)
			check(r, server.Client)
			check(r, server.Anonymous())
			check(r, server.Bearer(token(t, nil)).As("bob"))
		}

		// These reach the fields and errors that the table does not. It has deleted the kind.
		const target, reaction = "/api/v1/targets/{kind}/{id}", "/api/v1/targets/{kind}/{id}/reactions/{name}"
		for _, step := range []struct {
			route
			status int
		}{
			{route{method: "GET", path: target}, 404},
			{route{method: "PUT", path: "/api/v1/kinds/{kind}"}, 201},
			{route{method: "PUT", path: reaction}, 404},
			{route{method: "PUT", path: "/api/v1/kinds/{kind}", body: reactions}, 200},
			{route{method: "PUT", path: target, body: `{"owner":null}`}, 201},
			{route{method: "PUT", path: target, body: `{"parent":"photo:ann"}`}, 409},
			{route{method: "PUT", path: "/api/v1/boards/{id}"}, 201},
			{route{method: "PUT", path: target, body: `{"parent":"board:ann"}`}, 200},
			{route{method: "POST", path: "/api/v1/batch",
				body: `{"writes":[{"action":"react","target":"photo:ann","member_id":"cy","at":"2020-01-01T00:00:00Z"}]}`}, 200},
			{route{method: "GET", path: "/api/v1/counts", query: "?target=photo:ann&recent=3"}, 200},
			{route{method: "DELETE", path: "/api/v1/kinds/{kind}"}, 409},
		} {
			assert.Equal(t, step.status, check(step.route, server.As("ann")), step.route)
		}
		for _, status := range []int{200, 201, 204, 400, 401, 403, 404, 413, 429} {
			assert.True(t, seen[status], "no reply had status %d", status)
		}
	})
}

// conforms holds a reply against the document, and also its request if the server accepted that.
func conforms(t *testing.T, doc *openapi3.T, r route, response *http.Response, body []byte) error {
	t.Helper()
	item := doc.Paths.Value(r.path)
	require.NotNil(t, item, r)
	operation := item.GetOperation(r.method)
	options := &openapi3filter.Options{IncludeResponseStatus: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}
	request := &openapi3filter.RequestValidationInput{
		Request: response.Request.Clone(t.Context()), PathParams: params, Options: options,
		Route: &routers.Route{Spec: doc, Path: r.path, PathItem: item, Method: r.method, Operation: operation},
	}
	if response.StatusCode < 300 {
		require.NotNil(t, operation.Responses.Status(response.StatusCode), "%s: %d is not described", r, response.StatusCode)
		for name := range response.Request.URL.Query() {
			assert.NotNil(t, append(operation.Parameters, item.Parameters...).GetByInAndName("query", name), "%s: %s", r, name)
		}
		request.Request.Body = io.NopCloser(strings.NewReader(r.body))
		if err := openapi3filter.ValidateRequest(t.Context(), request); err != nil {
			return err
		}
	}
	return openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: request, Status: response.StatusCode, Header: response.Header,
		Body: io.NopCloser(bytes.NewReader(body)), Options: options,
	})
}

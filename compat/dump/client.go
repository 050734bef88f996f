package dump

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/internal/failure"
)

// Route is the pattern of the admin port's route. Its parameters are key, for each partition, and rows.
const Route = "GET /dump/{keyspace}/{table}"

const maxRefusalBytes = 4 << 10

// RequestOf reads a request that matched Route.
func RequestOf(r *http.Request) (Request, error) {
	parameters, err := url.ParseQuery(r.URL.RawQuery)
	request := Request{Keyspace: r.PathValue("keyspace"), Table: r.PathValue("table"), Keys: parameters["key"]}
	if err == nil && parameters.Has("rows") {
		request.MaxRows, err = strconv.Atoi(parameters.Get("rows"))
		if err != nil || request.MaxRows < 1 {
			err = failure.Invalidf("rows must be a number from 1 up")
		}
	}
	return request, err
}

// Server is a running node's admin port, and a login for it if Role is set.
type Server struct {
	Address, Role, Password string
	TLS                     nodetool.TLSOptions
}

// FromServer copies a node's dump to w as it comes.
func (r Request) FromServer(ctx context.Context, w io.Writer, server Server) error {
	parameters := url.Values{"key": r.Keys}
	if r.MaxRows > 0 {
		parameters.Set("rows", strconv.Itoa(r.MaxRows))
	}
	target := url.URL{Scheme: "http", Host: server.Address, RawQuery: parameters.Encode()}
	target = *target.JoinPath("dump", url.PathEscape(r.Keyspace), url.PathEscape(r.Table))
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return fmt.Errorf("%q is not a host and a port", server.Address)
	}
	if server.Role != "" {
		nodetool.SetLogin(request, server.Role, server.Password)
	}
	response, err := nodetool.Send(request, server.TLS)
	if err != nil {
		return fmt.Errorf("cannot reach %s: %w", server.Address, err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusalBytes))
		return fmt.Errorf("%s refused: %s", server.Address, bytes.TrimSpace(reason))
	}
	if _, err := io.Copy(w, response.Body); err != nil {
		return fmt.Errorf("the dump is incomplete: %w", err)
	}
	return nil
}

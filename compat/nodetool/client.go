package nodetool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/internal/text"
)

const (
	maxOutcomeBytes      = 256 << 20
	maxRefusalBytes      = 1 << 10
	maxPasswordFileBytes = 16 << 20
	// The tool asks for progress after a second, and then less and less often.
	firstProgress, slowestProgress = time.Second, 10 * time.Second
)

// Follow is the tool: it has a node run a command line, and waits for as long as that takes. While a command that moves
// data runs, it has each new line about its progress shown. usualAuthority is that of TLSOptions.
func Follow(ctx context.Context, args []string, usualAuthority string, show func(line string)) Outcome {
	call, err := Parse(withoutProperties(args))
	if err != nil {
		return Conclude("", err)
	}
	if call.command == helpCommand {
		return Conclude(Help(call.Args))
	}
	request, err := call.request(ctx, Request{Args: call.forNode()})
	if err != nil {
		return Conclude("", err)
	}
	secure := TLSOptions{
		Required: call.Has(sslOption), Authority: call.Options[authorityOption], Name: call.Options[nameOption],
		Certificate: call.Options[certificateOption], Key: call.Options[keyOption], UsualAuthority: usualAuthority,
	}
	if slices.Contains(movers, call.command.name) {
		ctx, stop := context.WithCancel(ctx)
		var watcher sync.WaitGroup
		watcher.Go(func() { call.watch(ctx, secure, show) })
		defer watcher.Wait()
		defer stop()
	}
	outcome, err := post(request, secure)
	if err != nil {
		return Outcome{Stderr: fmt.Sprintf("nodetool: Failed to connect to '%s' - %v\n", request.URL.Host, err), Exit: 1}
	}
	return outcome
}

// movers are the commands that have progress to show.
var movers = []string{"cleanup", "decommission", "rebuild", "removenode", "repair"}

// watch passes over failures, which the command's own request reports.
func (call *Invocation) watch(ctx context.Context, secure TLSOptions, show func(line string)) {
	shown := ""
	for pause := firstProgress; ; pause = min(2*pause, slowestProgress) {
		if err := client.Pause(ctx, pause); err != nil {
			return
		}
		request, err := call.request(ctx, Request{Progress: true})
		if err != nil {
			return
		}
		if outcome, _ := post(request, secure); outcome.Stdout != "" && outcome.Stdout != shown {
			shown = outcome.Stdout
			show(shown)
		}
	}
}

func (call *Invocation) request(ctx context.Context, asked Request) (*http.Request, error) {
	host, port := cmp.Or(call.Options[hostOption], "127.0.0.1"), cmp.Or(call.Options[portOption], DefaultPort)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, Usagef("'%s' is not a port", port)
	}
	body, err := json.Marshal(asked)
	if err != nil {
		return nil, err
	}
	target := url.URL{Scheme: "http", Host: net.JoinHostPort(strings.Trim(host, "[]"), port), Path: Route}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, Usagef("'%s' is not a host's name or address", host)
	}
	request.Header.Set("Content-Type", "application/json")
	if call.Has(userOption) {
		password, err := call.password()
		if err != nil {
			return nil, err
		}
		SetLogin(request, call.Options[userOption], password)
	}
	return request, nil
}

func (call *Invocation) password() (string, error) {
	if call.Has(passwordOption) {
		return call.Options[passwordOption], nil
	}
	if !call.Has(passwordFileOption) {
		return "", Usagef("-u needs a password, from -pw or -pwf")
	}
	path, user := call.Options[passwordFileOption], call.Options[userOption]
	logins, err := text.ReadFile(path, maxPasswordFileBytes)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(logins)) {
		if fields := strings.Fields(line); len(fields) == 2 && fields[0] == user {
			return fields[1], nil
		}
	}
	return "", fmt.Errorf("%s has no line of UTF-8 text with the name %s, a space and a password", path, user)
}

func post(request *http.Request, secure TLSOptions) (outcome Outcome, err error) {
	response, err := Send(request, secure)
	if err != nil {
		return outcome, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusalBytes))
		return outcome, fmt.Errorf("%s: %s", response.Status, bytes.TrimSpace(reason))
	}
	decoder := json.NewDecoder(io.LimitReader(response.Body, maxOutcomeBytes))
	if err := decoder.Decode(&outcome); err != nil {
		return outcome, fmt.Errorf("the answer is not a cassd admin port's: %w", err)
	}
	return outcome, nil
}

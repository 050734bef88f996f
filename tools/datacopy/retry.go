package datacopy

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/wire"
)

// The pauses double, so the attempts span from 13 to 26 seconds.
const (
	maxAttempts = 10
	firstPause  = 50 * time.Millisecond
)

// doubtError is a failure that leaves open whether a write was applied, where the write must not be applied twice.
type doubtError struct{ error }

func (d doubtError) wasTurnedDown() bool { return client.WasTurnedDown(d.error) }

func isUnprepared(err error) bool { return client.HasCode(err, primitive.ErrorCodeUnprepared) }

// mayPass reports whether the same request could succeed later.
func mayPass(err error) bool {
	if _, refused := errors.AsType[*wire.ServerError](err); refused {
		return client.WasTurnedDown(err) || client.WasUnanswered(err) ||
			client.HasCode(err, primitive.ErrorCodeReadFailure, primitive.ErrorCodeWriteFailure, primitive.ErrorCodeUnprepared)
	}
	_, unsent := errors.AsType[*client.ConnectError](err)
	return unsent || client.WasUnanswered(err)
}

// retry runs an attempt until it succeeds, fails for good, or has had its share of tries.
func (s *server) retry(ctx context.Context, attempt func(context.Context, *client.Conn) error) error {
	mayRetry := func(err error) bool {
		again := ctx.Err() == nil && mayPass(err)
		if again && !isUnprepared(err) {
			s.report.retrying(s.blame(err))
		}
		return again
	}
	policy := client.RetryPolicy{MaxAttempts: maxAttempts, MayRetry: mayRetry, Backoff: backoff}
	err := policy.Run(ctx, func() error { return s.try(ctx, attempt) })
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case mayPass(err):
		return s.blame(fmt.Errorf("gave up after %d attempts: %w", maxAttempts, err))
	default:
		return s.blame(err)
	}
}

func backoff(failures int) time.Duration {
	longest := firstPause << (failures - 1)
	return longest/2 + rand.N(longest/2)
}

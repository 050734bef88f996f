package client

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/frontend/wire"
)

// RetryPolicy is one user's rules for sending a request again.
type RetryPolicy struct {
	MaxAttempts int
	// MayRetry is asked about each failure but that of the last attempt.
	MayRetry func(error) bool
	// Backoff is the pause after so many failures.
	Backoff func(failures int) time.Duration
}

// Run returns the outcome of the last attempt, or the context's cause if that ends during a pause.
func (p RetryPolicy) Run(ctx context.Context, attempt func() error) error {
	for attempts := 1; ; attempts++ {
		err := attempt()
		if err == nil || attempts >= p.MaxAttempts || !p.MayRetry(err) {
			return err
		}
		if err := Pause(ctx, p.Backoff(attempts)); err != nil {
			return err
		}
	}
}

// Pause waits, unless the context ends first.
func Pause(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// HasCode reports whether err is the server's refusal, with one of these codes.
func HasCode(err error, codes ...primitive.ErrorCode) bool {
	refusal, refused := errors.AsType[*wire.ServerError](err)
	return refused && slices.Contains(codes, refusal.Code)
}

// WasTurnedDown reports whether the server gave up of its own accord, and so keeps nothing for later. It may still have
// written some partitions of a batch first.
func WasTurnedDown(err error) bool {
	return HasCode(err, primitive.ErrorCodeUnavailable, primitive.ErrorCodeOverloaded, primitive.ErrorCodeIsBootstrapping)
}

// WasUnanswered reports whether the server, or its replicas, did not answer. A write may have been applied all the same.
func WasUnanswered(err error) bool {
	return errors.Is(err, ErrTimeout) || errors.Is(err, ErrClosed) ||
		HasCode(err, primitive.ErrorCodeReadTimeout, primitive.ErrorCodeWriteTimeout)
}

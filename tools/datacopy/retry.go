package datacopy

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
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

var (
	errNoAnswer      = errors.New("no answer within the timeout")
	errCannotConnect = errors.New("cannot connect")
)

// doubtError is a failure that leaves open whether a write was applied, where the write must not be applied twice.
type doubtError struct{ error }

// wasTurnedDown reports whether the server gave up of its own accord, and so keeps nothing for later. It may still have
// written some partitions of a batch first.
func (d doubtError) wasTurnedDown() bool {
	return isRefusal(d.error, primitive.ErrorCodeUnavailable, primitive.ErrorCodeOverloaded, primitive.ErrorCodeIsBootstrapping)
}

func isRefusal(err error, codes ...primitive.ErrorCode) bool {
	refusal, refused := errors.AsType[*wire.ServerError](err)
	return refused && slices.Contains(codes, refusal.Code)
}

func isUnprepared(err error) bool { return isRefusal(err, primitive.ErrorCodeUnprepared) }

// mayPass reports whether the same request could succeed later.
func mayPass(err error) bool {
	if _, refused := errors.AsType[*wire.ServerError](err); refused {
		return isRefusal(err, primitive.ErrorCodeOverloaded, primitive.ErrorCodeUnavailable, primitive.ErrorCodeIsBootstrapping,
			primitive.ErrorCodeReadTimeout, primitive.ErrorCodeWriteTimeout, primitive.ErrorCodeReadFailure,
			primitive.ErrorCodeWriteFailure, primitive.ErrorCodeUnprepared)
	}
	return errors.Is(err, client.ErrClosed) || errors.Is(err, errNoAnswer) || errors.Is(err, errCannotConnect)
}

// retry runs an attempt until it succeeds, fails for good, or has had its share of tries.
func (s *server) retry(ctx context.Context, attempt func(context.Context, *client.Conn) error) error {
	for tries, wait := 1, firstPause; ; tries, wait = tries+1, 2*wait {
		err := s.try(ctx, attempt)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !mayPass(err):
			return s.blame(err)
		case tries == maxAttempts:
			return s.blame(fmt.Errorf("gave up after %d attempts: %w", tries, err))
		case !isUnprepared(err):
			s.report.retrying(s.blame(err))
		}
		if err := pause(ctx, wait/2+rand.N(wait/2)); err != nil {
			return err
		}
	}
}

func pause(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

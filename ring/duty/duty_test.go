package duty_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cassd/cassd/ring/duty"
)

func TestADutyRunsAfterEachChangeUnlessItHasFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		var runs atomic.Int32
		g := duty.NewGroup(slog.New(slog.NewTextHandler(&log, nil)))
		g.Repeat("Counting", func() error {
			run := runs.Add(1)
			if run >= 2 {
				return errors.New("no room")
			}
			return nil
		})
		expect := func(want int32, when string) {
			t.Helper()
			synctest.Wait()
			if got := runs.Load(); got != want {
				t.Errorf("%d runs %s, not %d", got, when, want)
			}
		}
		expect(1, "at first")
		g.Notify()
		expect(2, "after a change")
		g.Notify()
		expect(2, "after a failure and a change")
		time.Sleep(duty.Period)
		expect(3, "a period later")
		g.Stop()
		g.Wait()
		if warnings := strings.Count(log.String(), "no room"); warnings != 1 {
			t.Errorf("one cause was logged %d times", warnings)
		}
	})
}

func TestAWaitEndsWithItsConditionItsTimeOrTheGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := duty.NewGroup(slog.New(slog.DiscardHandler))
		var isReady atomic.Bool
		time.AfterFunc(time.Minute, func() {
			isReady.Store(true)
			g.Notify()
		})
		if g.AwaitFor(t.Context(), time.Second, isReady.Load) || !g.AwaitFor(t.Context(), time.Hour, isReady.Load) {
			t.Error("the wait does not follow its condition")
		}
		time.AfterFunc(time.Minute, g.Stop)
		if err := g.Await(t.Context(), func() bool { return false }); !errors.Is(err, context.Canceled) {
			t.Errorf("a stop ends the wait with %v", err)
		}
	})
}

func TestAPanicBecomesAnError(t *testing.T) {
	err := duty.NewGroup(slog.New(slog.DiscardHandler)).Contained(func() error { panic("broken") })
	if err == nil || !strings.Contains(err.Error(), "broken") {
		t.Errorf("got %v", err)
	}
}

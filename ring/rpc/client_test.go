package rpc_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cassd/cassd/ring/rpc"
	"github.com/cassd/cassd/ring/rpc/simulated"
)

// simulate gives a test a client on the host "near" for a server on the host "far".
func simulate(t *testing.T, server rpc.Server, test func(*testing.T, *simulated.World, *rpc.Client)) {
	synctest.Test(t, func(t *testing.T) {
		world := simulated.NewWorld(1)
		far := world.Host("far")
		far.Serve(server.Serve)
		defer far.Close()
		test(t, world, connect(t, world.Host("near"), "far"))
	})
}

func TestAFailedCallSaysWhetherItMayHaveArrived(t *testing.T) {
	simulate(t, echo, func(t *testing.T, world *simulated.World, client *rpc.Client) {
		world.Silence("far", "near")
		if _, err := ask(client, nil); !errors.Is(err, rpc.ErrNoReply) {
			t.Errorf("a call whose reply was lost ends with %v", err)
		}
		world.Sever("near", "far")
		synctest.Wait()
		if _, err := ask(client, nil); !errors.Is(err, rpc.ErrNotSent) {
			t.Errorf("a call with no connection ends with %v", err)
		}
		world.Heal()
		if _, err := ask(client, nil); err != nil {
			t.Errorf("the client does not dial again: %v", err)
		}
	})
}

func TestARepeatedFrameIsHandledOnce(t *testing.T) {
	handled := 0
	counter := rpc.Server{Handle: func(_, _ []byte) rpc.Answer {
		handled++
		return rpc.Answer{}
	}}
	simulate(t, counter, func(t *testing.T, world *simulated.World, client *rpc.Client) {
		world.SetWeather(simulated.Weather{Repeat: 0.6, Delay: time.Millisecond})
		for range 50 {
			if _, err := ask(client, nil); err != nil {
				t.Fatal(err)
			}
		}
		time.Sleep(time.Second)
		synctest.Wait()
		if handled != 50 {
			t.Errorf("50 calls were handled %d times", handled)
		}
	})
}

func TestAWriteThatCannotBeSyncedIsNotAcknowledged(t *testing.T) {
	failing := rpc.Server{
		Handle: func(_, _ []byte) rpc.Answer { return rpc.Answer{Wrote: true} },
		Sync:   func() error { return errors.New("the disk is full") },
	}
	simulate(t, failing, func(t *testing.T, _ *simulated.World, client *rpc.Client) {
		if _, err := ask(client, nil); !errors.Is(err, rpc.ErrNoReply) {
			t.Errorf("the call ends with %v", err)
		}
	})
}

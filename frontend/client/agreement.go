package client

import (
	"bytes"
	"context"
	"time"
)

// AgreementLimit is how long drivers wait, by default, for the nodes to agree on the schema.
const AgreementLimit = 10 * time.Second

// AwaitAgreement asks at each interval until the nodes agree on the schema, or AgreementLimit has passed.
func AwaitAgreement(ctx context.Context, interval time.Duration, nodesAgree func() (bool, error)) (agreed bool, err error) {
	deadline := time.Now().Add(AgreementLimit)
	for {
		agreed, err = nodesAgree()
		if err != nil || agreed || time.Now().After(deadline) {
			return agreed, err
		}
		if err := Pause(ctx, interval); err != nil {
			return false, err
		}
	}
}

// PeersBehind returns the addresses, in wire form, of the peers that a node knows to have another schema than its own.
// The table is system.peers or system.peers_v2.
func PeersBehind(table string, ask func(query string) ([][][]byte, error)) (behind []string, err error) {
	peers, err := ask("SELECT peer, schema_version FROM " + table)
	if err != nil || len(peers) == 0 {
		return nil, err
	}
	local, err := ask("SELECT schema_version FROM system.local")
	if err != nil || len(local) == 0 {
		return nil, err
	}
	for _, peer := range peers {
		if peer[1] != nil && !bytes.Equal(peer[1], local[0][0]) {
			behind = append(behind, string(peer[0]))
		}
	}
	return behind, nil
}

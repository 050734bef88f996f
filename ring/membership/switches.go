package membership

import "context"

// SetSuspended tells the other nodes whether this one has closed its CQL ports for a while, and returns when those that are
// up know. They tell their drivers, and go on using it as a replica.
func (c *Cluster) SetSuspended(ctx context.Context, isSuspended bool) {
	c.publish(ctx, func(s *Status) { s.IsSuspended = isSuspended })
}

// SetFeigningDeath is Cassandra's stop of gossip. The other nodes take this one for down, so they ask it nothing and keep hints
// for it, while it goes on calling them for its own clients. It returns when those that are up know.
func (c *Cluster) SetFeigningDeath(ctx context.Context, isFeigning bool) {
	c.publish(ctx, func(s *Status) { s.IsFeigningDeath = isFeigning })
}

func (c *Cluster) publish(ctx context.Context, edit func(*Status)) {
	c.EditStatus(edit)
	if c.network != nil {
		topo := c.Topology()
		c.greet(ctx, topo, topo.Live())
	}
}

package sim

import (
	"runtime"
	"slices"
	"sync"
)

// spares are the clusters that launches have left, the oldest first. A runtime launches a few kernels again and again,
// and a cluster's memory takes longer to make than a small launch to run.
type spares struct {
	mu       sync.Mutex
	clusters []*cluster
}

const (
	sparesPerCore      = 16
	spareRegisterBytes = 1 << 22 // a cluster with more is not kept
)

// takeCluster returns a cluster for a goroutine to start.
func (l *launch) takeCluster(s *skims) *cluster {
	c := l.gpu.spares.take(l.program)
	if c == nil {
		c = l.newCluster()
	}
	if c.launch, c.skims, c.ledger = l, s, &l.sharedLedger; !l.ordered {
		c.ledger = new(ledger)
	}
	return c
}

func (s *spares) take(p *program) *cluster {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.clusters, func(c *cluster) bool { return c.owner == p })
	if i < 0 {
		return nil
	}
	c := s.clusters[i]
	s.clusters = slices.Delete(s.clusters, i, i+1)
	return c
}

// leave offers a cluster to later launches, less all that leads to this one.
func (c *cluster) leave() {
	s := &c.gpu.spares
	if c.registerBytes() > spareRegisterBytes {
		return
	}
	c.launch, c.skims, c.ledger, c.directories, c.clusterState = nil, nil, nil, directoryCache{}, clusterState{}
	c.reach = reach{}
	for _, b := range c.blocks {
		b.blockState = blockState{}
	}
	for _, w := range c.warps {
		w.giveBackRegisters()
		*w = warp{marks: w.marks, wgmma: wgmmaState{busy: w.wgmma.busy}, loads: sharedLoads{into: w.loads.into}}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clusters = append(s.clusters, c)
	s.clusters = slices.Delete(s.clusters, 0, max(len(s.clusters)-sparesPerCore*runtime.GOMAXPROCS(0), 0))
}

// drop forgets those of a program that is closed.
func (s *spares) drop(p *program) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clusters = slices.DeleteFunc(s.clusters, func(c *cluster) bool { return c.owner == p })
}

package vulkan

import (
	"errors"

	"github.com/gpuisa/gpuisa/device/driver"
)

// A graph is a command buffer that is submitted again and again. Vulkan cannot
// change one, so the front end has it recorded anew when one of its calls has changed.
type graph struct {
	buffer uintptr
	undo   undo
}

func (d *backend) NewGraph(record func(driver.Commands) error) (driver.Graph, error) {
	g := new(graph)
	if err := g.record(d, record); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

func (g *graph) record(d *backend, record func(driver.Commands) error) error {
	pool, err := d.newCommandPool(&g.undo)
	if err != nil {
		return err
	}
	buffer, err := d.newCommandBuffer(pool)
	if err != nil {
		return err
	}
	r := &recorder{backend: d}
	if err := r.begin(buffer, &anyTime); err != nil {
		return err
	}
	if err := record(r); err != nil {
		return err
	}
	g.buffer, err = r.end()
	return err
}

func (g *graph) Replay(q driver.Queue) error { return q.(*queue).submit(g.buffer) }

func (g *graph) Close() error { return g.undo.run() }

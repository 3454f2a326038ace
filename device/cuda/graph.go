package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"

	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/cu"
)

// A graph implements driver.Graph and driver.Updater.
type graph struct {
	gpu *gpu
	// template is kept because a node can be changed in exec only by its name there.
	template, exec uintptr
	nodes          []uintptr // of the launches
}

// A capture is a stream whose commands the driver turns into a graph. So a graph gets all
// that a launch can ask for, dependent launch included, and the work of other libraries too.
type capture struct {
	*queue
	graph *graph
}

func (g *gpu) NewGraph(record func(driver.Commands) error) (driver.Graph, error) {
	q, err := g.newQueue()
	if err != nil {
		return nil, err
	}
	c := capture{q, &graph{gpu: g}}
	// The capture must end on the thread that began it, and forbids allocation on that thread alone.
	err = g.within(func() error {
		if err := c.record(record); err != nil {
			return err
		}
		return g.check("cuGraphInstantiate", g.api.CuGraphInstantiateWithFlags(&c.graph.exec, c.graph.template, 0))
	})
	if err = cmp.Or(err, q.Close()); err != nil {
		return nil, errors.Join(err, c.graph.Close())
	}
	return c.graph, nil
}

func (c capture) record(record func(driver.Commands) error) (err error) {
	g := c.gpu
	if err := g.check("cuStreamBeginCapture", g.api.CuStreamBeginCapture(c.stream, cu.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)); err != nil {
		return err
	}
	defer func() {
		err = cmp.Or(err, g.check("cuStreamEndCapture", g.api.CuStreamEndCapture(c.stream, &c.graph.template)))
	}()
	return record(c)
}

// Launch also learns the launch's node, which is what the next command would depend on.
func (c capture) Launch(bound driver.Call) error {
	if err := c.queue.Launch(bound); err != nil {
		return err
	}
	var (
		status int32
		nodes  *uintptr
		edges  *cu.CUgraphEdgeData
		count  uintptr
	)
	if err := c.gpu.check("cuStreamGetCaptureInfo", c.gpu.api.CuStreamGetCaptureInfo(c.stream, &status, nil, nil, &nodes, &edges, &count)); err != nil {
		return err
	}
	if count != 1 {
		return fmt.Errorf("the driver made %d nodes of one launch", count)
	}
	c.graph.nodes = append(c.graph.nodes, *nodes)
	return nil
}

func (r *graph) Update(launch int, bound driver.Call) error {
	c := bound.(*call)
	var pinner runtime.Pinner
	defer pinner.Unpin()
	c.pin(&pinner)
	params := &cu.CUDA_KERNEL_NODE_PARAMS{
		Func:     c.program.function,
		GridDimX: c.config.GridDimX, GridDimY: c.config.GridDimY, GridDimZ: c.config.GridDimZ,
		BlockDimX: c.config.BlockDimX, BlockDimY: c.config.BlockDimY, BlockDimZ: c.config.BlockDimZ,
		SharedMemBytes: c.config.SharedMemBytes, KernelParams: c.addresses(),
	}
	return r.gpu.do("changing it in a graph", func() cu.Result { return r.gpu.api.CuGraphExecKernelNodeSetParams(r.exec, r.nodes[launch], params) })
}

func (r *graph) Replay(on driver.Queue) error {
	q := on.(*queue)
	q.args[0], q.args[1] = r.exec, q.stream
	return r.gpu.check("cuGraphLaunch", r.gpu.invokeIn(r.gpu.hot.replay, q.args[:2]))
}

func (r *graph) Close() error {
	g := r.gpu
	return g.within(func() (err error) {
		if r.exec != 0 {
			err = g.check("cuGraphExecDestroy", g.api.CuGraphExecDestroy(r.exec))
		}
		if r.template != 0 {
			err = cmp.Or(err, g.check("cuGraphDestroy", g.api.CuGraphDestroy(r.template)))
		}
		return err
	})
}

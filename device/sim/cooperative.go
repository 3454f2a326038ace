package sim

import "github.com/gpuisa/gpuisa/isa/ptx"

// workspaceBytes is the size of the memory that the driver gives a cooperative launch: a size, and then the grid's barrier.
const workspaceBytes = 8

// workspaceHalf returns %envreg1 or %envreg2, which hold the high and the low half of the workspace's address, or 0
// in a launch that is not cooperative. grid.sync() is ordinary atomics and fences on that memory.
func (d *decoder) workspaceHalf(o ptx.Operand) func(*warp, *values) {
	p, shift := d.program, 32*flag(o == ptx.Envreg1)
	if p.workspace == nil {
		if p.workspace, d.err = p.gpu.allocate(workspaceBytes); d.err != nil {
			return nil
		}
		p.workspace.written.add(0, workspaceBytes)
		p.workspace.expose(0, workspaceBytes)
		p.variables = append(p.variables, p.workspace)
	}
	return func(w *warp, register *values) {
		register.fill(allLanes, p.workspace.address>>shift&lowBits(32)*flag(w.launch.cooperative))
	}
}

// clearWorkspace forgets what a launch that was stopped left at the grid's barrier.
func (l *launch) clearWorkspace() {
	if l.workspace != nil {
		clear(l.pageData(l.workspace.address))
	}
}

// explainTrap adds what is likely to be the cause to the report of a trap.
func (l *launch) explainTrap(r *Report) {
	if r.Fault == Trap && l.workspace != nil && !l.cooperative {
		r.Detail += "; grid.sync() does so unless the launch is cooperative (device.Launch.Cooperative, or gpuisa run --cooperative)"
	}
}

// eachUserPage is eachPage less the workspace, of which every launch on a GPU has its own.
func (l *launch) eachUserPage(visit func(address uint64, p *globalPage)) {
	l.memory.eachPage(func(address uint64, p *globalPage) {
		if l.workspace == nil || address != l.workspace.address {
			visit(address, p)
		}
	})
}

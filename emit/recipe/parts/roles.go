package parts

import (
	"fmt"

	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A Role is a job for some of a block's warps.
type Role struct {
	Warps int
	// Registers is how many each of its threads gets from setmaxnreg: a multiple of 8 from 24 to 256.
	// Either every role has a budget or none has, and ptxas then gives all threads the same.
	Registers int
	// OneThread runs the job in one lane of each warp.
	OneThread bool
	// Run writes the job. It gets the number of the warp within the role, as a U32.
	Run func(warp ptx.Operand)
}

// Roles gives a block's warps their jobs, in order, and fixes the size of the block and how many fit on a multiprocessor.
// Budgets go by warpgroup, so idle warps fill one up where the next role has another. Budgets that the
// block's registers cannot meet are an error, where a GPU would wait for ever.
func Roles(k *ptxbuild.Function, resident int, roles ...Role) {
	crews, err := crewsOf(roles)
	if err != nil {
		k.Fail(err)
		return
	}
	warps, asked := 0, 0
	for _, c := range crews {
		warps, asked = warps+c.warps, asked+c.warps*c.registers
	}
	k.Block(warps * warpSize)
	k.MinBlocks(resident)
	// ptxas gives a kernel with setmaxnreg all the registers that its bounds allow.
	start := min(nvidia.Registers/(max(resident, 1)*warps*warpSize), nvidia.ThreadRegisters) / 8 * 8
	if asked > warps*start {
		k.Fail(fmt.Errorf("the roles ask for %d registers, and the block has %d: %d for each of its %d threads", asked*warpSize, warps*start*warpSize, start, warps*warpSize))
	}
	warp := Warp(k)
	var from func(crews []crew, first int)
	from = func(crews []crew, first int) {
		c := crews[0]
		if len(crews) == 1 {
			c.run(k, warp, first, start)
			return
		}
		k.IfElse(k.Compare(ptx.CmpLT, warp, ptx.Imm(first+c.warps)), func() { c.run(k, warp, first, start) }, func() { from(crews[1:], first+c.warps) })
	}
	from(crews, 0)
}

// A crew is neighbouring roles with one budget, which all their warps ask for at one instruction.
type crew struct {
	warps, registers int
	roles            []Role
}

func crewsOf(roles []Role) (crews []crew, _ error) {
	for i, r := range roles {
		if r.Warps < 1 || r.Warps > nvidia.BlockThreads/warpSize || r.Run == nil || (r.Registers == 0) != (roles[0].Registers == 0) ||
			r.Registers != 0 && (r.Registers < 24 || r.Registers > 256 || r.Registers%8 != 0) {
			return nil, fmt.Errorf("role %d has %d warps and %d registers; it needs warps and a job, and as all the others either no budget or a multiple of 8 from 24 to 256", i+1, r.Warps, r.Registers)
		}
		if i == 0 || r.Registers != roles[i-1].Registers {
			crews = append(crews, crew{registers: r.Registers})
		}
		c := &crews[len(crews)-1]
		c.warps, c.roles = c.warps+r.Warps, append(c.roles, r)
	}
	if len(crews) == 0 {
		return nil, fmt.Errorf("a block needs a role")
	}
	for i, c := range crews {
		if c.registers != 0 {
			crews[i].warps = intmath.RoundUp(c.warps, GroupWarps)
		}
	}
	return crews, nil
}

func (c crew) run(k *ptxbuild.Function, warp ptx.Operand, first, start int) {
	if c.registers > start {
		ptx.Setmaxnreg{Action: ptx.ActionInc, Count: ptx.Imm(c.registers)}.Emit(k)
	} else if c.registers != 0 && c.registers < start {
		ptx.Setmaxnreg{Action: ptx.ActionDec, Count: ptx.Imm(c.registers)}.Emit(k)
	}
	var from func(roles []Role, first int)
	from = func(roles []Role, first int) {
		r := roles[0]
		job := func() {
			number := warp
			if first > 0 {
				number = k.Sub(warp, ptx.Imm(first))
			}
			if r.OneThread {
				k.If(k.Elect(), func() { r.Run(number) })
			} else {
				r.Run(number)
			}
		}
		switch mine := k.Compare(ptx.CmpLT, warp, ptx.Imm(first+r.Warps)); {
		case len(roles) > 1:
			k.IfElse(mine, job, func() { from(roles[1:], first+r.Warps) })
		case r.Warps == c.warps:
			job()
		default:
			k.If(mine, job)
		}
	}
	from(c.roles, first)
}

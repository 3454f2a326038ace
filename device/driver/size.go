package driver

// Size lets device.Buffer.Whole find the end of the allocation.
func (a *allocation) Size() int { return a.size }

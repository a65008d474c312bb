package testbed

// PIDs returns the IDs of the control plane's processes.
func (c *Cluster) PIDs() []int {
	pids := []int{c.apiServer.PID()}
	for _, p := range c.others {
		pids = append(pids, p.PID())
	}
	return pids
}

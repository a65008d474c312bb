package render

// Workers returns how many workers are rendering, and how many wait for work.
func (p *Pool) Workers() (busy, idle int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.busy, len(p.idle)
}

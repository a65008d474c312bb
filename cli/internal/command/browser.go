package command

import "github.com/pkg/browser"

// openBrowser gives the browser's error, or nil, once that has ended. It may run
// until its window is closed, so no caller waits for long.
func openBrowser(link string) <-chan error {
	browser.Stdout, browser.Stderr = nil, nil
	ended := make(chan error, 1)
	go func() { ended <- browser.OpenURL(link) }()
	return ended
}

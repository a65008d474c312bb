package client

import flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"

// Dashboard returns the service that signs a browser in.
func (c *Client) Dashboard() flotillav1.DashboardServiceClient {
	return flotillav1.NewDashboardServiceClient(c.conn)
}

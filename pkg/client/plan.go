package client

import (
	"context"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Plans returns the calls on plans. To make one, prefer CreatePlan.
func (c *Client) Plans() flotillav1.PlanServiceClient { return flotillav1.NewPlanServiceClient(c.conn) }

// CreatePlan makes and saves a plan, and changes no cluster. The content is as
// for Submit.
func (c *Client) CreatePlan(ctx context.Context, request *flotillav1.CreatePlanRequest, content ...[]byte) (*flotillav1.Plan, error) {
	var response *flotillav1.CreatePlanResponse
	err := c.supplying(ctx, content, func() (err error) {
		response, err = c.Plans().CreatePlan(ctx, request)
		return err
	})
	return response.GetPlan(), err
}

package client

import (
	"context"
	"net/url"

	"cellmeter/internal/api"
)

// List returns a daemon's cells in one state, or all for "".
func List(ctx context.Context, address Address, access Access, state api.State) (cells []api.Cell, err error) {
	d, err := connect(address, access)
	if err != nil {
		return nil, err
	}
	query := url.Values{}
	if state != "" {
		query.Set(api.StateParameter, string(state))
	}
	for {
		var page api.List
		if err := d.call(ctx, request{route: api.RouteList, path: api.RouteList.Path("", 0, "") + "?" + query.Encode()}, nil, &page); err != nil {
			return nil, err
		}
		if cells = append(cells, page.Cells...); page.Next == "" || page.Next == query.Get(api.AfterParameter) {
			return cells, nil
		}
		query.Set(api.AfterParameter, page.Next)
	}
}

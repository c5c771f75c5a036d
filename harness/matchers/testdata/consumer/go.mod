// The spec that runs this module adds gpusoak's own requirements and sums to a
// copy of it. To run it in place: go mod tidy && go test
module example.com/consumer

go 1.26.0

require github.com/gpusoak/gpusoak v0.0.0

replace github.com/gpusoak/gpusoak => ../../../..

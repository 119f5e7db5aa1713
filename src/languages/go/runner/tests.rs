//! Real runs of `go test`.

package record

// NotModelled names NVML functions that an agent called, and that the simulated driver does not model.
const NotModelled EventKind = "not-modelled"

package htmlreport

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// A compressor takes longer to make than to use on one cell.
var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// pack returns value as JSON, in gzip, in base64: what web/data.js unpacks.
func pack(value any) ([]byte, error) {
	var packed bytes.Buffer
	compressor := compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(&packed)
	err := errors.Join(json.NewEncoder(compressor).Encode(value), compressor.Close())
	return base64.StdEncoding.AppendEncode(nil, packed.Bytes()), err
}

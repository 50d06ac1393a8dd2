package llama

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
)

const (
	width          = 32
	firstByteToken = 3 // after <unk>, <s> and </s>
	vocabulary     = firstByteToken + 256
	alignment      = 32
)

// GGUF's codes for the types of values and tensors.
const (
	typeUint32  uint32 = 4
	typeInt32   uint32 = 5
	typeFloat32 uint32 = 6
	typeString  uint32 = 8
	typeArray   uint32 = 9
	tensorF32   uint32 = 0
)

// Model returns a GGUF file of about 100 kB: one llama layer of random weights, over a vocabulary of bytes.
func Model() []byte {
	keys := metadata()
	var index, data gguf
	tensors := weights()
	for _, t := range tensors {
		index.put(t.name+".weight", uint32(2), uint64(width), uint64(len(t.values)/width), tensorF32, uint64(len(data)))
		data.put(t.values) // every row is a multiple of the alignment
	}
	file := gguf("GGUF")
	file.put(uint32(3), uint64(len(tensors)), uint64(len(keys)))
	for _, key := range keys {
		file.put(key...)
	}
	file = append(file, index...)
	file = append(file, make([]byte, -len(file)&(alignment-1))...)
	return append(file, data...)
}

func metadata() [][]any {
	const unknown, control, rawByte int32 = 2, 3, 6
	tokens := []any{"tokenizer.ggml.tokens", typeArray, typeString, uint64(vocabulary), "<unk>", "<s>", "</s>"}
	kinds := []any{"tokenizer.ggml.token_type", typeArray, typeInt32, uint64(vocabulary), unknown, control, control}
	for b := range 256 {
		tokens, kinds = append(tokens, fmt.Sprintf("<0x%02X>", b)), append(kinds, rawByte)
	}
	return [][]any{
		{"general.architecture", typeString, "llama"},
		{"llama.context_length", typeUint32, uint32(4096)},
		{"llama.embedding_length", typeUint32, uint32(width)},
		{"llama.block_count", typeUint32, uint32(1)},
		{"llama.feed_forward_length", typeUint32, uint32(width)},
		{"llama.attention.head_count", typeUint32, uint32(1)},
		{"llama.attention.layer_norm_rms_epsilon", typeFloat32, float32(1e-5)},
		{"tokenizer.ggml.model", typeString, "llama"},
		tokens,
		kinds,
	}
}

type tensor struct {
	name   string
	values []float32
}

func weights() []tensor {
	source := rand.New(rand.NewPCG(1, 2))
	rows := func(n int) []float32 {
		values := make([]float32, n*width)
		for i := range values {
			values[i] = source.Float32() - 0.5
		}
		return values
	}
	// Only a to z can win, because the server answers 500 to output that is not UTF-8.
	output := make([]float32, vocabulary*width)
	copy(output[(firstByteToken+'a')*width:], rows(26))

	tensors := []tensor{{"token_embd", rows(vocabulary)}, {"output", output}}
	for _, name := range []string{"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"} {
		tensors = append(tensors, tensor{name, rows(1)})
	}
	for _, name := range []string{"attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"} {
		tensors = append(tensors, tensor{"blk.0." + name, rows(width)})
	}
	return tensors
}

type gguf []byte

func (g *gguf) put(values ...any) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			g.put(uint64(len(text)), []byte(text))
			continue
		}
		grown, err := binary.Append(*g, binary.LittleEndian, value)
		if err != nil {
			panic(err) // a value of no fixed size is a mistake in this file
		}
		*g = grown
	}
}

package events

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDecodeReadsBackEveryType(t *testing.T) {
	for _, kind := range Types() {
		stored, err := New(NewID(), kind.Payload()).Encode()
		require.NoError(t, err)
		e, err := Decode(stored)
		require.NoError(t, err)
		again, err := e.Encode()
		require.NoError(t, err)
		require.Equal(t, string(stored), string(again))
	}
}

func TestDecodeKeepsANativeTurnByteForByte(t *testing.T) {
	const native = `[{"a":1.50,"a":"<\u00e9\ud800","b":"` + "\xff\u2028" + `"}]`
	stored, err := New(NewID(), &ModelReplied{Reply: Reply{Native: []byte(native), Text: "\xff"}}).Encode()
	require.NoError(t, err)
	e, err := Decode(stored)
	require.NoError(t, err)
	require.Equal(t, &ModelReplied{Reply: Reply{Native: []byte(native), Text: "\uFFFD"}}, e.Data)
}

func TestDecodeTakesAnyLayout(t *testing.T) {
	for _, stored := range []string{
		`{"v":1,"type":"step.claimed","data":{"step":2}}`,
		`{"data": {"step": 2}, "type": "step.claimed", "v": 1}`,
		`{"v":1,"more":{"type":"run.started"},"data":{"step":2},"type":"step.claimed"}`,
	} {
		e, err := Decode([]byte(stored))
		require.NoError(t, err, stored)
		require.Equal(t, &StepClaimed{Step: 2}, e.Data, stored)
	}
}

func TestDecodeSaysWhatIsWrong(t *testing.T) {
	for stored, want := range map[string]string{
		`{"v":99,"type":"step.claimed","data":{"step":2}}`:         "version 99 is newer",
		`{"v":99,"seq":"a","type":"step.paused","data":{}}`:        "version 99 is newer",
		`{"v":1,"seq":3,"type":"step.paused","data":{}}`:           `event 3 has the unknown type "step.paused"`,
		`{"v":1,"seq":3,"type":"step.claimed","data":{"step":""}}`: "decode event 3 (step.claimed)",
	} {
		_, err := Decode([]byte(stored))
		require.ErrorContains(t, err, want)
	}
}

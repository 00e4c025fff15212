// The half of a ModelNode that a page holds.

/** @typedef {import('./sparse_matmul.mjs').Model} Model */
/** @typedef {import('./sparse_matmul.mjs').ModelNode} ModelNode */

/**
 * @param {BaseAudioContext} context @param {Model} model @param {number} channels
 * @param {{wasm: Uint8Array, file: Uint8Array}} bytes
 * @return {Promise<ModelNode>}
 */
export async function makeNode(context, model, channels, bytes) {
  const rate = model.sampleRate;
  if (rate !== 0 && rate !== context.sampleRate) {
    throw new RangeError(
        `the model is for ${rate} Hz, but the context runs at ` +
        `${context.sampleRate}. Use new AudioContext({sampleRate: ${rate}})`);
  }
  if (context.audioWorklet === undefined)
    throw new Error('an AudioWorklet needs a page from https or localhost');
  await context.audioWorklet.addModule(new URL('./processor.mjs', import.meta.url));

  const hop = model.inputSize;
  const givesAudio = model.outputs[0].size === hop;
  const worklet = new AudioWorkletNode(context, 'sparse-matmul', {
    channelCount: channels,
    channelCountMode: 'explicit',
    outputChannelCount: [channels],
    processorOptions: {...bytes, channels, hop, givesAudio},
  });
  const node = Object.assign(worklet, {
    latency: 0,
    load: 0,
    onstep: /** @type {ModelNode['onstep']} */ (null),
    reset: () => worklet.port.postMessage('reset'),
    free: () => {
      worklet.disconnect();
      worklet.port.postMessage('free');
    },
  });
  return new Promise((resolve, reject) => {
    node.port.onmessage = ({data}) => {
      if ('error' in data) {
        reject(new Error(data.error));
      } else if ('latency' in data) {
        node.latency = givesAudio ? data.latency / context.sampleRate : 0;
        resolve(node);
      } else if ('load' in data) {
        node.load += (data.load - node.load) * (node.load === 0 ? 1 : 0.25);
      } else {
        node.onstep?.(data.outputs, data.channel);
      }
    };
  });
}

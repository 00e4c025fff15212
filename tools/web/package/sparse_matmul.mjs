// Runs .smm models in a browser or in Node. sparse_matmul.d.mts is its reference.

import {Instance} from './instance.mjs';
import {makeNode} from './audio_node.mjs';
import {Adapter, Stream} from './streams.mjs';

/** @param {URL} url */
async function read(url) {
  if (url.protocol === 'file:') {
    const files = 'node:fs/promises';  // In a variable, so bundlers pass it over.
    const {readFile} =
        await import(/* webpackIgnore: true */ /* @vite-ignore */ files);
    return new Uint8Array(await readFile(url));
  }
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url}: HTTP status ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

/** @type {Promise<{wasm: Uint8Array, module: WebAssembly.Module}>|undefined} */
let compiled;

async function compile() {
  try {
    const wasm = await read(new URL('./sparse_matmul.wasm', import.meta.url));
    return {wasm, module: await WebAssembly.compile(wasm)};
  } catch (error) {
    compiled = undefined;  // The next call tries again.
    throw error;
  }
}

// A memory never shrinks, and a browser allows only about a hundred. So models
// share one until it is this large, and it goes when they all have.
const SHARED_BYTES = 32 << 20;

/** @type {Promise<Instance>|undefined} */
let latest;

/** @param {WebAssembly.Module} module */
function instanceFor(module) {
  const start = () => Instance.start(module);
  latest = latest?.then(
               last => last.bytes.length < SHARED_BYTES ? last : start(), start) ??
      start();
  return latest;
}

/** @type {FinalizationRegistry<{c: Instance['c'], handle: number}>} */
const unused = new FinalizationRegistry(({c, handle}) => c.smm_model_destroy(handle));

/** @param {Instance} instance @param {number} model @param {string} getter */
function portsOf(instance, model, getter) {
  const ports = [];
  while (instance.c[getter](model, ports.length, instance.scratch) === 0) {
    const [name, size, offset] = instance.words.subarray(instance.scratch >>> 2);
    ports.push(Object.freeze({name: instance.text(name), size, offset}));
  }
  return Object.freeze(ports);
}

/** @param {Instance} instance @param {number} model */
function metadataOf(instance, model) {
  const {c, scratch} = instance;
  /** @type {Map<string, string|number>} */
  const entries = new Map();
  for (let i = 0; c.smm_model_metadata(model, i, scratch) === 0; ++i) {
    const [key, text] = instance.words.subarray(scratch >>> 2);
    const number = new DataView(instance.bytes.buffer).getFloat64(scratch + 8, true);
    entries.set(
        instance.text(key), Number.isNaN(number) ? instance.text(text) : number);
  }
  return entries;
}

/**
 * @param {ArrayBuffer|ArrayBufferView} bytes
 * @return {Promise<import('./sparse_matmul.mjs').Model>}
 */
export async function load(bytes) {
  if (typeof bytes?.byteLength !== 'number')
    throw new TypeError('load takes the bytes of a .smm file');
  // A copy, which a node sends to the audio thread.
  const file = (ArrayBuffer.isView(bytes) ?
                    new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength) :
                    new Uint8Array(bytes))
                   .slice();
  const {wasm, module} = await (compiled ??= compile());
  const instance = await instanceFor(module);
  const handle = instance.loadModel(file);
  const {c} = instance;
  const owner = {handle};
  unused.register(owner, {c, handle});

  /** @type {import('./sparse_matmul.mjs').Model} */
  const model = {
    inputSize: c.smm_model_input_size(handle),
    outputSize: c.smm_model_output_size(handle),
    stateSize: c.smm_model_state_size(handle),
    inputs: portsOf(instance, handle, 'smm_model_input'),
    outputs: portsOf(instance, handle, 'smm_model_output'),
    sampleRate: c.smm_model_sample_rate(handle),
    latency: c.smm_model_latency(handle),
    metadata: metadataOf(instance, handle),
    stream: () => new Stream(instance, owner.handle),
    adapter: () => new Adapter(instance, owner.handle),
    node: (context, {channels = 1} = {}) =>
        makeNode(context, model, channels, {wasm, file}),
  };
  return Object.freeze(model);
}

// Plays a file or the microphone through a model.

import {load} from 'sparse-matmul';

import {Spectrogram} from './spectrogram.mjs';

/** @param {string} id @return {any} */
const element = id => document.getElementById(id);

/** @type {import('sparse-matmul').Model|undefined} */
let model;
/** @type {{context: AudioContext, microphone?: MediaStream}|undefined} */
let playing;

function updateButtons() {
  element('play').disabled = !model || element('audio').files.length === 0;
  element('microphone').disabled = !model;
  element('stop').disabled = !playing;
}

/** @param {string} text */
function say(text, failed = false) {
  element('status').textContent = text;
  element('status').className = failed ? 'failed' : '';
}

function stop() {
  playing?.microphone?.getTracks().forEach(track => track.stop());
  playing?.context.close();
  playing = undefined;
  element('load').value = 0;
  element('load-text').textContent = 'idle';
  updateButtons();
}

/**
 * Runs what a control does, and shows any failure.
 * @param {string} subject @param {() => Promise<void>} action
 */
async function attempt(subject, action) {
  stop();
  try {
    await action();
  } catch (error) {
    // A context that Stop has closed refuses what was still under way.
    if (/** @type {Error} */ (error).name === 'InvalidStateError' && !playing) return;
    stop();
    say(`${subject}: ${/** @type {Error} */ (error).message}`, true);
  }
  updateButtons();
}

/** @param {(context: AudioContext) => Promise<AudioNode>} makeSource */
async function play(makeSource) {
  if (!model) return;
  const context = new AudioContext({sampleRate: model.sampleRate || undefined});
  playing = {context};
  const node = await model.node(context);
  node.onstep = outputs => {
    const first = Array.from(outputs.subarray(0, 4), x => x.toFixed(2));
    element('outputs').textContent = `Outputs: ${first.join(', ')}`;
  };
  const source = await makeSource(context);
  source.connect(node);
  // The input waits for the model, so that the two are in step.
  const delayed = source.connect(
      new DelayNode(context, {delayTime: node.latency, maxDelayTime: node.latency + 1}));

  const sides = Object.entries({before: delayed, after: node}).map(([name, from]) => {
    const volume = new GainNode(context, {gain: 0});
    from.connect(volume).connect(context.destination);
    const follow = () => volume.gain.setTargetAtTime(
        element(`hear-${name}`).checked ? 1 : 0, context.currentTime, 0.01);
    return {follow, picture: new Spectrogram(element(name), from)};
  });
  document.forms[0].onchange = () => sides.forEach(side => side.follow());
  sides.forEach(side => side.follow());
  for (const label of document.querySelectorAll('.top'))
    label.textContent = `${context.sampleRate / 2000} kHz`;
  say(`Playing at ${context.sampleRate} Hz. The model adds ${
      (1000 * node.latency).toFixed(1)} ms.`);

  const draw = () => {
    if (playing?.context !== context) return;
    sides.forEach(side => side.picture.draw());
    element('load').value = node.load;
    element('load-text').textContent = `${(100 * node.load).toFixed(1)}% of a core`;
    requestAnimationFrame(draw);
  };
  draw();
}

/** @param {AudioContext} context */
async function fileSource(context) {
  const bytes = await element('audio').files[0].arrayBuffer();
  const buffer = await context.decodeAudioData(bytes);
  const source = new AudioBufferSourceNode(context, {buffer, loop: true});
  source.start();
  return source;
}

/** @param {AudioContext} context */
async function microphoneSource(context) {
  // The browser's own clean-up would hide what the model does.
  const microphone = await navigator.mediaDevices.getUserMedia({
    audio: {autoGainControl: false, echoCancellation: false, noiseSuppression: false},
  });
  if (playing?.context === context) {
    playing.microphone = microphone;
  } else {
    microphone.getTracks().forEach(track => track.stop());
  }
  return context.createMediaStreamSource(microphone);
}

element('model').onchange = () => {
  const [file] = element('model').files;
  model = undefined;
  element('outputs').textContent = '';
  attempt(file?.name, async () => {
    if (!file) return;
    model = await load(await file.arrayBuffer());
    const rate = model.sampleRate ? `at ${model.sampleRate} Hz` :
                                    'and states no sample rate';
    say(`${file.name} takes ${model.inputSize} samples a step, ${rate}.`);
  });
};
element('audio').onchange = stop;
element('play').onclick = () =>
    attempt(element('audio').files[0].name, () => play(fileSource));
element('microphone').onclick = () =>
    attempt('The microphone', () => play(microphoneSource));
element('stop').onclick = stop;

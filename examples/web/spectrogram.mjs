// Draws what passes through an audio node, scrolling to the left.

const COLUMNS_A_SECOND = 100;
const COLOURS = [[0, 0, 4], [80, 18, 110], [185, 55, 85], [248, 140, 10], [252, 250, 150]];

export class Spectrogram {
  #analyser;
  #pen;
  #levels;
  #drawn;

  /** @param {HTMLCanvasElement} canvas @param {AudioNode} source */
  constructor(canvas, source) {
    this.#analyser = new AnalyserNode(
        source.context, {fftSize: 2 * canvas.height, smoothingTimeConstant: 0});
    source.connect(this.#analyser);
    this.#pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    this.#pen.fillRect(0, 0, canvas.width, canvas.height);
    this.#levels = new Uint8Array(canvas.height);
    this.#drawn = this.#now();
  }

  #now() {
    return Math.floor(this.#analyser.context.currentTime * COLUMNS_A_SECOND);
  }

  draw() {
    const {canvas} = this.#pen;
    const now = this.#now();
    const columns = Math.min(now - this.#drawn, canvas.width);
    if (columns === 0) return;
    this.#drawn = now;
    this.#analyser.getByteFrequencyData(this.#levels);
    const image = this.#pen.createImageData(columns, canvas.height);
    this.#levels.forEach((level, bin) => {
      const place = level / 256 * (COLOURS.length - 1);
      const [low, high] = COLOURS.slice(Math.floor(place));
      const colour = [...low.map((c, i) => c + (high[i] - c) * (place % 1)), 255];
      for (let x = 0; x < columns; ++x)
        image.data.set(colour, 4 * ((canvas.height - 1 - bin) * columns + x));
    });
    this.#pen.drawImage(canvas, -columns, 0);
    this.#pen.putImageData(image, canvas.width - columns, 0);
  }
}

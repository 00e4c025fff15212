// The HTML page's style sheet.

#ifndef TOOLS_CLI_HTML_STYLE_H_
#define TOOLS_CLI_HTML_STYLE_H_

namespace sparse_matmul::internal {

inline constexpr char kStyle[] = R"(
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --panel: #fff; --line: #dfe3e8; --track: #edf0f4;
  --text: #1a2230; --faint: #596474; --accent: #2f7de1; --link: #1b5fb8;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0e1218; --panel: #171c25; --line: #2c3442; --track: #252c39;
    --text: #e5e9f0; --faint: #9aa5b5; --link: #7db3f7;
  }
}
* { box-sizing: border-box; }
body {
  max-width: 1200px; margin: 0 auto; padding: 32px 24px;
  background: var(--page); color: var(--text);
  font: 14px/1.5 system-ui, sans-serif; font-variant-numeric: tabular-nums;
  print-color-adjust: exact;
}
h1 { margin: 0; font-size: 28px; line-height: 1.25; }
h2 { margin: 36px 0 0; font-size: 19px; }
p { max-width: 62em; margin: 4px 0 14px; color: var(--faint); }
strong { color: var(--text); font-weight: 600; }
a { color: var(--link); text-decoration: none; }
a:hover { text-decoration: underline; }
code { font: 0.93em ui-monospace, monospace; }
dl, dd, figure { margin: 0; }
h1, th, figcaption, footer { overflow-wrap: anywhere; }
footer { margin-top: 36px; color: var(--faint); font-size: 13px; }
.brand { margin: 0; color: var(--link); font-weight: 600; }
.panel, .note, #summary > div {
  border: 1px solid var(--line); border-radius: 8px; background: var(--panel);
}
.note {
  max-width: none; margin-top: 14px; padding: 10px 16px; color: var(--text);
  border-left: 3px solid var(--accent);
}
.swatch {
  display: inline-block; width: 12px; height: 12px; margin-right: 6px;
  border-radius: 3px; box-shadow: inset 0 0 0 1px #8884; vertical-align: -1px;
}

#summary {
  display: grid; gap: 12px;
  grid-template-columns: repeat(auto-fit, minmax(140px, 1fr));
}
#summary > div { padding: 12px 16px; color: var(--faint); font-size: 13px; }
#summary dt + dd { color: var(--text); font-size: 24px; font-weight: 600; }

table { width: 100%; border-collapse: collapse; }
th, td { padding: 7px 16px 7px 0; text-align: right; font-weight: 400; }
th:first-child { padding-left: 16px; text-align: left; }
td, thead th { white-space: nowrap; }
thead th { color: var(--faint); font-size: 13px; }
tbody tr { border-top: 1px solid var(--line); }
#layers .bar { width: 18%; --figure: 4em; }
#workers .bar { width: 43%; --figure: 7em; }
td.bar {
  background: linear-gradient(90deg, var(--accent) var(--length), var(--track) 0)
    100% 50% / calc(100% - var(--figure)) 8px no-repeat content-box;
}
table .bar { padding-left: 20px; text-align: left; }

.legend {
  display: flex; flex-wrap: wrap; gap: 4px 18px; margin: 0 0 14px; padding: 0;
  list-style: none; color: var(--faint); font-size: 13px;
}
.cards {
  display: grid; gap: 12px;
  grid-template-columns: repeat(auto-fill, minmax(min(560px, 100%), 1fr));
}
figure {
  display: flex; flex-wrap: wrap; align-content: start; gap: 12px 16px;
  padding: 14px 16px 16px; scroll-margin: 16px; break-inside: avoid;
}
figure:nth-child(n + 41) {
  content-visibility: auto; contain-intrinsic-size: auto 352px;
}
figure:target { outline: 2px solid var(--accent); }
figcaption { width: 100%; font-weight: 600; }
figure dl {
  display: grid; flex: 1 1 180px; grid-template-columns: auto 1fr;
  align-content: start; gap: 2px 12px; font-size: 13px;
}
figure dt { color: var(--faint); }
.picture { display: flex; gap: 4px; max-width: 100%; }
.picture img { height: 100%; image-rendering: pixelated; }
.mask { min-width: 0; outline: 1px solid var(--line); }
.owners { flex: none; width: 6px; }

@media (min-width: 620px) {
  .picture { justify-content: center; width: 330px; }
}
@media (max-width: 900px) {
  .extra { display: none; }
  #layers .bar { width: 28%; }
}
@media (max-width: 560px) {
  body { padding: 20px 12px; }
  h1 { font-size: 22px; }
  #layers .bar { width: 24%; }
  #workers .bar { width: 38%; }
  table .bar { padding-left: 0; }
  td.bar {
    padding-bottom: 12px; background-clip: padding-box;
    background-position: 0 calc(100% + 5px); background-size: 100% 4px;
  }
}
)";

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_HTML_STYLE_H_

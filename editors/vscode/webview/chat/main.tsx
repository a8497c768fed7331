import '../common/base.css';
import './chat.css';
import './dock.css';
import './markdown/markdown.css';
import { render } from 'preact';
import { post } from '../common/host';
import { Chat } from './Chat';

const tellFocus = () => post({ type: 'focused', isFocused: document.hasFocus() });
window.addEventListener('focus', tellFocus);
window.addEventListener('blur', tellFocus);
render(<Chat />, document.getElementById('root')!);
tellFocus();

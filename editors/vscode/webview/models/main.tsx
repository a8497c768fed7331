import '../common/base.css';
import './models.css';
import { render } from 'preact';
import { Models } from './Models';

render(<Models />, document.getElementById('root')!);

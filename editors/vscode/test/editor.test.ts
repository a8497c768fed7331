// Each file adds its scenarios, which run in this order.

import './start';
import './panel';
import './suggestions';
import './actions';
import './review';
import './git';
import './surroundings';
import './license';
import './recovery';
import './folders';
import './starter';
